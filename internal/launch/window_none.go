//go:build !cgo || nowindow

package launch

import (
	"errors"
	"os"

	"tokgauge/app"
)

func prepareWindow() {}

func openWindow(*app.App, <-chan os.Signal) error {
	return errors.New("this TokGauge was built with no window; use the command line, which \"tokgauge --help\" describes")
}

func showFailure(error, <-chan os.Signal) {}

// Package locale keeps Fyne from logging an error on every start, the command
// line's included, under the locale C.UTF-8. Import it for its effect.
//
// Fyne parses the locale while its packages initialise. Go initialises ready
// packages in the order of their import paths, so by importing almost nothing
// this one runs before Fyne's, which wait for net/http's "vendor/" packages.
package locale

import "syscall"

func init() {
	if languages, _ := syscall.Getenv("LANGUAGE"); languages != "" {
		return
	}
	for _, name := range []string{"LC_ALL", "LC_MESSAGES", "LANG"} {
		if locale, _ := syscall.Getenv(name); locale != "" {
			if len(locale) > 1 && locale[:2] == "C." {
				_ = syscall.Setenv("LANGUAGE", "en") // at worst the error is logged
			}
			return
		}
	}
}

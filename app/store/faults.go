package store

import (
	"errors"
	"fmt"
)

// The faults that a user can mend, each with its remedy.
var (
	errDamaged  = errors.New("it is damaged; restart TokGauge, which sets it aside and keeps what can be read")
	errDiskFull = errors.New("the disk is full; free some space")
	errReadOnly = errors.New("it is not writable; change the permissions of its folder and files, or set TOKGAUGE_HOME to another folder")
	errLocked   = errors.New("another program keeps it locked; close that, then try again")
	errNewer    = errors.New("a newer TokGauge wrote it; upgrade TokGauge")
)

// saved wraps the outcome of a write for the user.
func saved(err error) error {
	if err != nil {
		return fmt.Errorf("the chat database could not be written: %w", explain(err))
	}
	return nil
}

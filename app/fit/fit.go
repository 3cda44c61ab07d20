// Package fit says which models a machine can run and how fast, before they are
// downloaded, and keeps score of what it said. docs/what-fits.md gives the method.
package fit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"tokgauge/app/internal/calibrate"
	"tokgauge/app/job"
	"tokgauge/app/library"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/inference/worker"
)

// Surroundings are what a Service works with.
type Surroundings struct {
	// Home is the data folder.
	Home    string
	Store   *store.Store
	Library *library.Library
	Bundled worker.Host
	Monitor *hw.Monitor
	Machine func() hw.Machine
	// Kernels are the bundled engine's, or zero if it does not start.
	Kernels func() inference.Kernels
	// MakeRoom unloads the chat's model.
	MakeRoom func() error
}

// Service is safe for concurrent use.
type Service struct {
	Surroundings

	mu          sync.Mutex
	calibrating *job.Job
	// latest spares reading a header for each reply.
	latest   knownSubject
	resident resident
}

// cpuDevice changes with anything that a calibration depends on.
func (s *Service) cpuDevice() string {
	return fmt.Sprintf("%s, %s kernels, %d for the engine", s.Monitor.Machine().Identity(), s.Kernels().Name, s.Bundled.Threads)
}

// IsCalibrated reports whether there is a calibration for this hardware and these
// kernels. One that other programs disturbed counts for a day.
func (s *Service) IsCalibrated() bool {
	c := store.Calibration.Get(s.Store)
	return c.Device == s.cpuDevice() && (!c.Disturbed || time.Since(c.Date) < 24*time.Hour)
}

// Calibrate measures this machine in the background, unless that is under way already.
func (s *Service) Calibrate() *job.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calibrating == nil || s.calibrating.Ended() {
		s.calibrating = job.Start(s.calibrate)
	}
	return s.calibrating
}

func (s *Service) calibrate(ctx context.Context, report func(job.Progress)) error {
	folder := filepath.Join(s.Home, ".calibration")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	defer lock.Close()
	if locked, err := lock.TryLock(); err == nil && !locked {
		return errors.New("another TokGauge is calibrating this machine; wait a minute for it")
	}
	_ = s.MakeRoom() // a server that has gone holds no memory
	calibration, err := calibrate.Run(ctx, s.Bundled, folder, report)
	if err != nil {
		return err
	}
	calibration.Device = s.cpuDevice()
	return store.Calibration.Set(s.Store, calibration)
}

// Close cancels a calibration and waits until its workers have ended.
func (s *Service) Close() {
	s.mu.Lock()
	running := s.calibrating
	s.mu.Unlock()
	if running != nil {
		running.Cancel()
		<-running.Done()
	}
}

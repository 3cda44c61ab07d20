// Package app puts TokGauge's use cases together, for the window and the
// command line alike. Nothing in it or below it knows of Fyne.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"tokgauge/app/bench"
	"tokgauge/app/chat"
	"tokgauge/app/fit"
	"tokgauge/app/library"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/inference/worker"
)

// App is one running TokGauge.
type App struct {
	// Home is the data folder.
	Home    string
	Store   *store.Store
	Library *library.Library
	Chat    *chat.Service
	Bench   *bench.Service
	Fit     *fit.Service
	Monitor *hw.Monitor

	bundled worker.Host

	askingKernels sync.Mutex
	kernels       *inference.Kernels // nil until a worker has told
	devices       func() ([]inference.Device, error)

	measuring sync.Mutex
	machine   *hw.Machine // nil until its bandwidth is settled
}

// Open starts the app on the user's data folder.
func Open() (*App, error) {
	home, err := dataFolder()
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("the data folder cannot be made (%w); set TOKGAUGE_HOME to a writable folder", err)
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	db, err := store.Open(filepath.Join(home, "tokgauge.db"))
	if err != nil {
		return nil, err
	}
	a := &App{Home: home, Store: db, Monitor: hw.Open()}
	a.bundled = worker.Host{Executable: executable, Threads: a.Monitor.Machine().ComputeThreads(), FreeMemory: hw.FreeMemory, Tuning: a.tuning}
	a.devices = sync.OnceValues(func() ([]inference.Device, error) { return a.bundled.Devices(context.Background()) })
	a.Library = library.New(filepath.Join(home, "models"), db, a.bundled)
	a.Fit = &fit.Service{Surroundings: fit.Surroundings{
		Home: home, Store: db, Library: a.Library, Bundled: a.bundled, Monitor: a.Monitor, Machine: a.Machine,
		Kernels: func() inference.Kernels {
			kernels, _ := a.Kernels(context.Background()) // loading a model reports the fault
			return kernels
		},
		Devices: func() []inference.Device {
			devices, _ := a.Devices() // as above
			return devices
		},
	}}
	a.Chat = chat.NewService(chat.Surroundings{Store: db, Open: a.Library.Open, Monitor: a.Monitor, Machine: a.Machine, Fit: a.Fit})
	a.Fit.MakeRoom = a.Chat.Unload
	a.Bench = &bench.Service{Surroundings: bench.Surroundings{
		Store: db, Library: a.Library, Bundled: a.bundled, Monitor: a.Monitor, Machine: a.Machine, MakeRoom: a.Chat.Unload, Fit: a.Fit,
	}}
	return a, nil
}

func dataFolder() (string, error) {
	if home := os.Getenv("TOKGAUGE_HOME"); home != "" {
		return library.ExpandPath(home), nil
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		base, err := os.UserConfigDir()
		return filepath.Join(base, "TokGauge"), err
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "tokgauge"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "tokgauge"), err
}

// Machine describes this machine. It measures the RAM, which takes a second,
// unless an undisturbed measurement of the same hardware is stored.
func (a *App) Machine() hw.Machine { return a.describe(false) }

// Remeasure is Machine with the stored measurement thrown away.
func (a *App) Remeasure() hw.Machine { return a.describe(true) }

func (a *App) describe(afresh bool) hw.Machine {
	a.measuring.Lock()
	defer a.measuring.Unlock()
	if a.machine != nil && !afresh {
		return *a.machine
	}
	machine := a.Monitor.Machine()
	hardware := machine.Identity()
	known := store.RAMBandwidth.Get(a.Store)
	if afresh || known.Hardware != hardware {
		known = store.MeasuredBandwidth{Hardware: hardware}
	}
	if known.BytesPerSecond == 0 || known.Disturbed {
		if measured := hw.MeasureBandwidth(); measured != nil {
			known.BytesPerSecond, known.Disturbed = max(known.BytesPerSecond, measured.BytesPerSecond), measured.Disturbed
			_ = store.RAMBandwidth.Set(a.Store, known) // at worst it is measured again
		}
	}
	if known.BytesPerSecond > 0 {
		machine.MemoryBandwidth, machine.BandwidthDisturbed = &known.BytesPerSecond, known.Disturbed
	}
	a.machine = &machine
	return machine
}

// Close saves any running reply or benchmark, and releases everything.
func (a *App) Close() error {
	a.Fit.Close()
	a.Bench.Close()
	a.Library.Close()
	err := a.Chat.Close()
	a.Monitor.Close()
	return errors.Join(err, a.Store.Close())
}

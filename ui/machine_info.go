package ui

import (
	"context"

	"tokgauge/app/job"
	"tokgauge/app/readout"
	"tokgauge/hw"
	"tokgauge/inference"
)

// machineSource describes this machine and the bundled engine on it. Each call may take a second.
type machineSource interface {
	Machine() hw.Machine
	MeasureMemory() *job.Job
	Kernels(context.Context) (inference.Kernels, error)
	Devices() ([]inference.Device, error)
	ThreadsFigure() readout.Figure
}

// machineInfo is what the window knows of this machine. Screens subscribe to its changes.
type machineInfo struct {
	subscribers
	machineFacts
	shell   shell
	source  machineSource
	monitor *hw.Monitor
}

// machineFacts are zero until the machine has been described.
type machineFacts struct {
	hardware hw.Machine
	sample   hw.Sample
	threads  readout.Figure
	// kernels and devices are the bundled engine's, each with the reason why there are none.
	kernels               inference.Kernels
	devices               []inference.Device
	kernelFault, gpuFault error
}

func newMachineInfo(sh shell, source machineSource, monitor *hw.Monitor) *machineInfo {
	return &machineInfo{shell: sh, source: source, monitor: monitor}
}

// remeasure waits for any work that would disturb it.
func (m *machineInfo) remeasure() {
	m.shell.inBackground(func(ctx context.Context) func() {
		measuring := m.source.MeasureMemory()
		defer context.AfterFunc(ctx, measuring.Cancel)()
		<-measuring.Done()
		return m.describe
	})
}

func (m *machineInfo) describe() {
	m.shell.inBackground(func(ctx context.Context) func() {
		var facts machineFacts
		facts.kernels, facts.kernelFault = m.source.Kernels(ctx)
		facts.hardware = m.source.Machine()
		facts.devices, facts.gpuFault = m.source.Devices()
		facts.threads = m.source.ThreadsFigure()
		facts.sample = m.monitor.Sample()
		return func() {
			m.machineFacts = facts
			m.shell.report(facts.kernelFault)
			m.notify()
		}
	})
}

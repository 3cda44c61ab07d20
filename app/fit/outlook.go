package fit

import (
	"context"
	"fmt"
	"slices"

	"tokgauge/app/library"
	"tokgauge/hw"
	"tokgauge/inference"
)

// crawlSpeed is in tok/s: slower than people read.
const crawlSpeed = 4

// Outlook is what is expected of a model that is about to run on this machine.
// The zero value, for a model of which nothing can be said, is ready to use.
type Outlook struct {
	// Warning says that the model will not fit, will spill or will crawl; "" if none holds.
	Warning string
	// Refused is set if the bundled engine will load it only when forced.
	Refused bool
	// Options are the ones to load with: the given ones, with the GPU layers chosen.
	Options inference.LoadOptions

	service  *Service
	model    library.Model
	given    inference.LoadOptions
	machines []Machine
	cell     Cell
}

// Foresee judges a model on the device that its engine will use. A nil service says nothing.
func (s *Service) Foresee(ctx context.Context, ref string, options inference.LoadOptions) Outlook {
	o := Outlook{Options: options, given: options}
	if s == nil {
		return o
	}
	if o.model = s.Library.Describe(ref); o.model.Server() != "" || o.model.OnServer() && !s.Library.OllamaIsLocal(ctx) {
		return o
	}
	subject, err := s.describe(ctx, o.model)
	if err != nil {
		return o // loading says what is wrong
	}
	var gpus []hw.GPUSample
	if !options.CPUOnly {
		gpus = s.gpus()
	}
	o.service, o.machines = s, s.machines(gpus, o.model.IsOnOllama(), o.model.IsOnOllama())
	machine := o.expectedMachine()
	o.cell = machine.Judge(subject, Question{ContextTokens: options.ContextTokens})
	o.Refused = o.isBundled() && o.cell.Fit == TooLarge && !options.Force
	if o.model.IsOnLlamaServer() && machine.IsGPU() && options.GPULayers == 0 {
		o.chooseLayers()
	}
	o.Warning = o.warning()
	return o
}

func (o Outlook) expectedMachine() Machine {
	if !o.isBundled() {
		return o.machines[0]
	}
	if gpu := o.service.BundledGPU(o.given); gpu != nil {
		if at := slices.IndexFunc(o.machines, func(m Machine) bool { return m.IsGPU() && m.main.uuid == gpu.UUID }); at >= 0 {
			return o.machines[at]
		}
	}
	return o.cpu()
}

func (o Outlook) warning() string {
	speed := o.cell.Speed
	switch shortage := o.cell.Shortage(); {
	case shortage != "":
		if need := o.cell.Need; o.isBundled() && need.Cache+need.Engine > o.cell.FreeBytes() {
			shortage += " Its context alone exceeds what is free, so loading it anyway may run the machine out of memory."
		}
		return fmt.Sprintf("%s does not fit. %s", o.cell.Title(), shortage)
	case speed != nil && (speed.High < crawlSpeed || speed.Value < crawlSpeed && !o.cell.machine.main.calibrated.IsZero()):
		return fmt.Sprintf("%s will crawl, at %s. What fits shows the models that would be faster.", o.cell.Title(), o.cell.speedWithRange())
	}
	return ""
}

func (o Outlook) cpu() Machine { return o.machines[len(o.machines)-1] }

func (o Outlook) isBundled() bool { return !o.model.OnServer() && !o.model.IsOnLlamaServer() }

// chooseLayers keeps those of a model that is loaded, as a change would load it again.
// With several GPUs, llama-server's own split is better than a choice for one.
func (o *Outlook) chooseLayers() {
	r := o.service.loadedResident()
	const cpuAndOneGPU = 2
	switch {
	case r.ref == o.model.Ref && r.options == o.given:
		o.Options.GPULayers = r.gpuLayers
	case len(o.machines) > cpuAndOneGPU || o.cell.strangeness() != "":
	case o.cell.Fit == Fits || o.cell.Fit == Spills:
		o.Options.GPULayers = o.cell.GPULayers
	}
}

// Hold notes that the chat now has the model in memory, and completes what its
// engine said of where it lies.
func (o Outlook) Hold(loaded *inference.Loaded) {
	if o.service == nil {
		return
	}
	r := resident{ref: o.model.Ref, options: o.given, gpuLayers: o.Options.GPULayers, pid: loaded.PID}
	switch {
	case o.model.IsOnOllama():
		r.process = ollamaProcess
	case o.model.IsOnLlamaServer():
		r.process = llamaServerProcess
	case onGPU(*loaded):
		r.gpu = loaded.Placement
	}
	o.service.mu.Lock()
	o.service.resident = r
	o.service.mu.Unlock()
	if loaded.Placement == nil && r.gpuLayers > 0 && o.model.IsOnLlamaServer() { // llama-server does not say, but was told
		share := min(float64(r.gpuLayers)/float64(o.cell.work.Layers+1), 1)
		loaded.Placement = &inference.Placement{GPUShare: share, GPUBytes: int64(share * float64(o.cell.Need.Weights)), Process: r.process}
	}
	if loaded.Placement != nil && o.cell.Fit == Spills {
		placement := *loaded.Placement
		placement.Remedy, _ = o.cell.remedy()
		loaded.Placement = &placement
	}
}

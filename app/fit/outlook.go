package fit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/result"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/internal/predict"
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
	o.service, o.machines = s, s.machines(o.model.IsOnOllama(), o.model.IsOnOllama())
	machine := o.machines[0]
	if o.isBundled() || options.CPUOnly {
		machine = o.cpu()
	}
	o.cell = machine.Judge(subject, Question{ContextTokens: options.ContextTokens})
	o.Refused = o.isBundled() && o.cell.Fit == TooLarge && !options.Force
	if o.model.IsOnLlamaServer() && machine.IsGPU() {
		o.chooseLayers()
	}
	speed := o.cell.Speed
	switch shortage := o.cell.Shortage(); {
	case shortage != "":
		o.Warning = fmt.Sprintf("%s does not fit. %s", subject.Title(), shortage)
		if need := o.cell.Need; o.isBundled() && need.Cache+need.Engine > o.cell.FreeBytes() {
			o.Warning += " Its context alone exceeds what is free, so loading it anyway may run the machine out of memory."
		}
	case speed != nil && (speed.High < crawlSpeed || speed.Value < crawlSpeed && !machine.main.calibrated.IsZero()):
		o.Warning = fmt.Sprintf("%s will crawl, at %s. What fits shows the models that would be faster.", subject.Title(), o.cell.speedWithRange())
	}
	return o
}

func (o Outlook) cpu() Machine { return o.machines[len(o.machines)-1] }

func (o Outlook) isBundled() bool { return !o.model.OnServer() && !o.model.IsOnLlamaServer() }

// chooseLayers keeps those of a model that is loaded, as a change would load it again.
// With several GPUs, llama-server's own split is better than a choice for one.
func (o *Outlook) chooseLayers() {
	o.service.mu.Lock()
	r := o.service.resident
	o.service.mu.Unlock()
	const cpuAndOneGPU = 2
	switch {
	case r.ref == o.model.Ref && r.options == o.given && r.isLoaded():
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
	if o.model.IsOnOllama() {
		r.process = ollamaProcess
	} else if o.model.IsOnLlamaServer() {
		r.process = llamaServerProcess
	}
	o.service.mu.Lock()
	o.service.resident = r
	o.service.mu.Unlock()
	if loaded.Placement == nil && r.gpuLayers > 0 { // llama-server does not say, but was told
		share := min(float64(r.gpuLayers)/float64(o.cell.work.Layers+1), 1)
		loaded.Placement = &inference.Placement{GPUShare: share, GPUBytes: int64(share * float64(o.cell.Need.Weights)), Process: r.process}
	}
	if loaded.Placement != nil && o.cell.Fit == Spills {
		placement := *loaded.Placement
		placement.Remedy, _ = o.cell.remedy()
		loaded.Placement = &placement
	}
}

// Attempt is a loaded model whose runs test a prediction.
type Attempt struct {
	Outlook
	loaded inference.Loaded
	// machine is where the model turned out to lie.
	machine Machine
	// trial is nil where a run would not be a fair test: on other threads, on a
	// CPU engine that was not calibrated, split between devices, or read from the disk.
	trial *predict.Trial
}

// Begin stores the prediction, before any run that tests it.
func (o Outlook) Begin(loaded inference.Loaded, memories []readout.Memory) *Attempt {
	a := &Attempt{Outlook: o, loaded: loaded}
	if o.service == nil || loaded.Remote || len(memories) == 0 {
		a.service = nil
		return a
	}
	a.machine = o.cpu()
	fair := o.isBundled() && loaded.Threads == o.service.Bundled.Threads && o.cell.Fit != TooLarge && o.given.Users <= 1
	if at := slices.IndexFunc(o.machines, func(m Machine) bool { return m.IsGPU() && m.main.key == memories[0].Name }); at >= 0 {
		a.machine, fair = o.machines[at], len(memories) == 1
	}
	d, subject := a.machine.main, o.cell.Subject
	if forecast := d.forecast(subject, loaded.ContextTokens); fair && forecast.Weights > 0 {
		a.trial = &predict.Trial{
			Date: time.Now().UTC().Truncate(time.Second), Device: d.key, Calibrated: d.calibrated, Name: subject.Title(), Model: subject.identity(),
			Forecast: forecast, MemoryBytes: d.need(subject, loaded.ContextTokens).Total(),
		}
		if o.service.Store.SaveTrial(a.trial) != nil {
			a.trial = nil // the reply's own save reports the fault
		}
	}
	return a
}

// fewestTokens make a speed worth keeping.
const fewestTokens = 12

func (a *Attempt) record(outcome predict.Outcome, strain hw.Strain) {
	if a.trial == nil || outcome.OutputTokens < fewestTokens {
		return
	}
	outcome.Disturbed = strain.IsBusy() && !a.machine.IsGPU() || strain.IsSwapping() || strain.Throttled
	a.trial.Outcomes = append(a.trial.Outcomes, outcome)
	_ = a.service.Store.SaveTrial(a.trial) // as above
}

// conditionsOf is false if the reply did not end well, or its counts are not sure.
func conditionsOf(run readout.Run) (c predict.Conditions, sure bool) {
	if run.Speed == nil || run.CountEstimated || run.PromptTokens == nil || run.Problem != "" {
		return c, false
	}
	if run.CachedTokens != nil {
		c.Depth = *run.CachedTokens
	}
	c.PromptTokens, c.OutputTokens = *run.PromptTokens-c.Depth, run.OutputTokens
	return c, true
}

// Replied keeps score of a reply, and returns what limited it; nil if that cannot be told.
func (a *Attempt) Replied(run readout.Run, strain hw.Strain) *readout.Limit {
	conditions, sure := conditionsOf(run)
	if a.service == nil || !sure {
		return nil
	}
	outcome := predict.Outcome{Conditions: conditions, Speed: *run.Speed}
	if run.CachedTokens != nil {
		outcome.FirstToken = *run.FirstToken
	}
	if a.isBundled() {
		outcome.MemoryBytes = hw.PeakResidentBytes(a.loaded.PID)
	}
	a.record(outcome, strain)
	if run.OutputTokens < fewestTokens {
		return nil
	}
	return a.diagnose(run, conditions, strain)
}

// Benchmarked keeps score of a benchmark's result.
func (a *Attempt) Benchmarked(r result.Result, strain hw.Strain) {
	if r.Users > 1 || r.Speed == nil || r.IsEstimate(result.Speed) {
		return
	}
	outcome := predict.Outcome{Conditions: predict.Conditions{Depth: r.Depth, PromptTokens: int(r.PromptTokens), OutputTokens: int(r.OutputTokens)}, Speed: *r.Speed}
	if r.FirstToken != nil {
		outcome.FirstToken = result.FromMillis(*r.FirstToken)
	}
	if r.Memory != nil && !r.IsEstimate(result.Memory) {
		outcome.MemoryBytes = int64(*r.Memory)
	}
	a.record(outcome, strain)
}

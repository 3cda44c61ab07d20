package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tokgauge/app/fit"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/result"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/internal/units"
)

// entrant is one model on one engine and device.
type entrant struct {
	model library.Model
	// original is the file that its ladder starts from; zero outside a ladder.
	original library.Model
	cpuOnly  bool
	// hasGPU is set for a model of the bundled engine, if that has one.
	hasGPU  bool
	backend inference.Backend
	setup   result.Setup

	loaded   inference.Loaded
	memories []readout.Memory
	// processes are the engine's, if it runs on this machine.
	processes []int
	prompter  prompter
	rates     rates
	// attempt holds the prediction for the model as it is loaded now.
	attempt *fit.Attempt

	tallies []*tally
	quality *quality
	// warnings go with all its results.
	warnings []string
	// failure takes it out of the rest of the benchmark.
	failure error
}

func (e *entrant) name() string {
	if e.cpuOnly {
		return e.setup.Model + " on the CPU"
	}
	return e.setup.Model
}

func (e *entrant) fail(err error) {
	if err != nil {
		e.failure = fmt.Errorf("the benchmark of %s failed: %w", e.name(), err)
	}
}

func (e *entrant) warn(warning string) {
	if !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}

// enter turns the plan's models into entrants, making the files that a ladder lacks.
func (r *runner) enter() error {
	for _, model := range r.plan.Models {
		rungs, original := []library.Model{model}, library.Model{}
		if len(r.plan.Quants) > 0 {
			var err error
			if rungs, original, err = r.Library.Ladder(r.ctx, model, r.plan.Quants, r.schedule.report); err != nil {
				return err
			}
		}
		for _, rung := range rungs {
			if err := r.enterOnDevices(rung, original); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) enterOnDevices(model, original library.Model) error {
	both, bundled := r.plan.Device == DeviceBoth, !model.OnServer() && !model.IsOnLlamaServer()
	hasGPU := bundled && r.plan.Device != DeviceCPU && r.Fit.BundledGPU(r.plan.loadOptions(0)) != nil
	switch {
	case model.OnServer() && !model.IsOnOllama() && (both || r.plan.Device == DeviceCPU):
		return errors.New("an OpenAI-compatible server chooses its own device; start it once with and once without its GPU, and compare the two results")
	case !both || !bundled || hasGPU:
	case r.Library.LlamaServer() == "":
		return errors.New("the bundled engine has no GPU here; to set the CPU against the GPU, build its GPU back end, pick one of Ollama's models or install llama-server")
	default:
		model = model.OnLlamaServer()
	}
	cpuOnly := []bool{r.plan.Device == DeviceCPU}
	if both {
		cpuOnly = []bool{true, false}
	}
	for _, only := range cpuOnly {
		if slices.ContainsFunc(r.entrants, func(e *entrant) bool { return e.model.Ref == model.Ref && e.cpuOnly == only }) {
			continue
		}
		e := &entrant{model: model, original: original, cpuOnly: only, hasGPU: hasGPU, prompter: newPrompter()}
		e.setup = result.Setup{Model: result.ModelName(model.BareName()), Fingerprint: result.Text(model.Fingerprint())}
		e.backend, _ = r.Library.Open(model.Ref)
		if e.identify(r).Cloud {
			return fmt.Errorf("the model %s runs in Ollama's cloud, so its speed says nothing of any machine of yours; pick a local one", e.setup.Model)
		}
		r.entrants = append(r.entrants, e)
	}
	return nil
}

// identify records what the file's header or the engine tells of the model.
func (e *entrant) identify(r *runner) (told inference.Identity) {
	if identifier, able := e.backend.(inference.Identifier); able {
		told = identifier.Identify(r.ctx)
	}
	s := &e.setup
	_, quantInName := gguf.SplitName(s.Model)
	s.Quant, s.EngineVersion = result.Text(cmp.Or(e.model.Quant, told.Quant, quantInName)), result.Text(told.EngineVersion)
	s.Parameters, s.SizeBytes = result.Count(cmp.Or(e.model.Parameters, told.Parameters)), result.Count(cmp.Or(e.model.SizeBytes, told.SizeBytes))
	return told
}

// load brings the model into memory, and reports whether it was there already.
func (e *entrant) load(r *runner, options inference.LoadOptions) (wasLoaded bool, err error) {
	options.CPUOnly = e.cpuOnly
	if e.model.OnServer() && !e.model.IsOnOllama() {
		options = inference.LoadOptions{} // all are the server's own
	}
	loaded, err := e.backend.Load(r.ctx, options, func(float64) {})
	if err != nil {
		return false, err
	}
	e.loaded, e.memories, e.processes = loaded, readout.MemoriesOf(loaded, r.machine, r.Monitor), readout.ProcessesOf(loaded)
	s := &e.setup
	s.Engine, s.Threads, s.Device = loaded.Engine, result.Count(loaded.Threads), e.device()
	if f := loaded.Footprint; f != nil {
		s.HasExperts = 2*f.ActiveBytes < f.WeightBytes
	}
	if loaded.Kernels != nil {
		s.Kernels = result.Text(loaded.Kernels.Name)
	}
	if loaded.Remote {
		s.Server = r.serverNumber(e)
	}
	if r.plan.Device == DeviceBoth && e.cpuOnly {
		s.Settings = result.CPUOnly
	} else if r.plan.Device == DeviceBoth {
		s.Settings = result.GPUAllowed
		if s.Device == result.CPU {
			e.warn("The engine found no GPU to use, so both runs were on the CPU.")
		}
	}
	return loaded.Took == 0, nil
}

// serverNumber tells other machines apart without their names or addresses.
func (r *runner) serverNumber(of *entrant) int {
	highest := 0
	for _, e := range r.entrants {
		if e.setup.Server > 0 && e.model.Server() == of.model.Server() {
			return e.setup.Server
		}
		highest = max(highest, e.setup.Server)
	}
	return highest + 1
}

func (e *entrant) device() result.Text {
	memories := e.memories
	if p := e.loaded.Placement; p != nil && e.loaded.Remote {
		memories = readout.Locate(*p, hw.Machine{}, nil, nil)
	}
	return result.Text(strings.Join(readout.Run{Memories: memories}.Places(), " + "))
}

// memoryNeed errs high: llama-server holds some types twice, mapped and repacked.
func (e *entrant) memoryNeed(options inference.LoadOptions) int64 {
	const overhead, cacheBytesPerToken = 200 * units.MB, 160 * units.KB
	if e.model.Server() != "" {
		return 0
	}
	return 2*int64(e.setup.SizeBytes) + overhead + int64(options.ContextTokens*max(options.Users, 1))*cacheBytesPerToken
}

// excludes reports whether two models would push each other out of a server or a GPU.
func (e *entrant) excludes(other *entrant) bool {
	a, b := e.model, other.model
	if a.OnServer() && b.OnServer() {
		return a.Ref == b.Ref || a.Server() == b.Server() && !a.IsOnOllama()
	}
	takesGPU := func(x *entrant) bool {
		return !x.cpuOnly && (x.hasGPU || x.model.IsOnLlamaServer() || x.model.IsOnOllama() && x.model.Server() == "")
	}
	return takesGPU(e) && takesGPU(other)
}

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tokgauge/app/engines"
	"tokgauge/app/fit"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/result"
	"tokgauge/app/sched"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/inference/placement"
)

// target is one model on one engine and device.
type target struct {
	model library.Model
	// original is the file that its ladder starts from; zero outside a ladder.
	original library.Model
	cpuOnly  bool
	engine   inference.Info
	// amongEngines is set if other engines run the same file.
	amongEngines bool
	// takesGPU is set if it may put the model on a GPU of this machine.
	takesGPU bool
	session  *sched.Session
	// work is nil if the model's header is unknown.
	work  *placement.Work
	setup result.Setup

	loaded   inference.Loaded
	memories []readout.Memory
	// processes are the engine's, if it runs on this machine.
	processes []int
	prompter  prompter
	rates     rates
	// attempt holds the prediction for the model as it is loaded now.
	attempt *fit.Attempt

	samples []*samples
	quality *quality
	// warnings go with all its results.
	warnings []string
	// failure takes it out of the rest of the benchmark.
	failure error
}

func (t *target) name() string {
	switch {
	case t.amongEngines:
		return t.setup.Model + " (" + t.engine.Name + ")"
	case t.cpuOnly:
		return t.setup.Model + " on the CPU"
	}
	return t.setup.Model
}

func (t *target) fail(err error) {
	if err != nil {
		t.failure = fmt.Errorf("the benchmark of %s failed: %w", t.name(), err)
	}
}

func (t *target) warn(warning string) {
	if !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

func (t *target) cloudError() error {
	return fmt.Errorf("the model %s runs in Ollama's cloud, so its speed says nothing of any machine of yours; pick a local one", t.setup.Model)
}

func (r *runner) open(model library.Model) (*sched.Session, error) {
	backend, err := r.Library.OpenContext(r.ctx, model.Ref)
	if err != nil {
		return nil, err
	}
	return r.lease.Open(inference.ParseRef(model.Ref), backend), nil
}

// workOf is nil for a file that cannot be read, and for a server that does not describe its model.
func workOf(model library.Model, told inference.Identity) *placement.Work {
	if told.Shape != nil {
		return new(placement.Of(*told.Shape))
	}
	if model.Path == "" {
		return nil
	}
	header, err := gguf.Read(model.Path)
	if err != nil {
		return nil
	}
	return new(placement.Of(header.Shape))
}

// identify records what the file's header or the engine tells of the model.
func (t *target) identify(r *runner) (told inference.Identity) {
	if identifier, able := t.session.Backend().(inference.Identifier); able {
		told = identifier.Identify(r.ctx)
	}
	s := &t.setup
	_, quantInName := gguf.SplitName(s.Model)
	s.Quant, s.EngineVersion = result.Text(cmp.Or(t.model.Quant, told.Quant, quantInName)), result.Text(told.EngineVersion)
	s.Parameters, s.SizeBytes = result.Count(cmp.Or(t.model.Parameters, told.Parameters)), result.Count(cmp.Or(t.model.SizeBytes, told.SizeBytes))
	return told
}

// load brings the model into memory, and reports whether it was there already.
func (t *target) load(r *runner, options inference.LoadOptions) (wasLoaded bool, err error) {
	options = t.own(options)
	loaded, err := t.session.Load(r.ctx, options, func(float64) {})
	if err != nil {
		return false, err
	}
	t.loaded, t.memories, t.processes = loaded, readout.MemoriesOf(loaded, r.machine, r.Monitor), readout.ProcessesOf(loaded)
	s := &t.setup
	s.Options = engines.Record(options)
	s.Engine, s.Threads, s.Device = loaded.Engine, result.Count(loaded.Threads), t.device()
	if f := loaded.Footprint; f != nil {
		s.HasExperts = 2*f.ActiveBytes < f.WeightBytes
	}
	if loaded.Kernels != nil {
		s.Kernels = result.Text(loaded.Kernels.Name)
	}
	if loaded.Remote {
		s.Server = r.serverNumber(t)
	}
	t.recordSettings(r.plan.Device)
	return loaded.Took == 0, nil
}

// serverNumber tells other machines apart without their names or addresses.
func (r *runner) serverNumber(of *target) int {
	highest := 0
	for _, t := range r.targets {
		if t.setup.Server > 0 && t.model.Server() == of.model.Server() {
			return t.setup.Server
		}
		highest = max(highest, t.setup.Server)
	}
	return highest + 1
}

func (t *target) device() result.Text {
	memories := t.memories
	if p := t.loaded.Placement; p != nil && t.loaded.Remote {
		memories = readout.Locate(*p, hw.Machine{}, nil, nil)
	}
	places := readout.Run{Memories: memories}.Places()
	for i, place := range places {
		if t.setup.Options.RPCServers > 0 { // such a device is described by its address
			places[i] = strings.ReplaceAll(result.Redact(place), result.Redacted, "RPC server")
		}
	}
	return result.Text(strings.Join(places, " + "))
}

// memoryNeed errs high: it puts all of the model in RAM, and llama.cpp holds some types twice, mapped and repacked.
// A model with no header to go by needs all that is free, so that it runs alone.
func (t *target) memoryNeed(options inference.LoadOptions, freeBytes int64) int64 {
	if t.model.Server() != "" {
		return 0
	}
	if t.work == nil {
		return freeBytes + 1
	}
	inRAM := inference.LoadOptions{ContextTokens: options.ContextTokens, Users: options.Users, Threads: options.Threads, BatchTokens: options.BatchTokens}
	plan, _ := t.work.Place(nil, t.engine.Caps, inRAM) // nothing limits or refuses it
	ram := plan.RAM()
	if t.engine.Caps.OwnKernels {
		return ram.Bytes()
	}
	return ram.Bytes() + ram.Weights
}

// excludes reports whether two models would push each other out of a server or a GPU.
func (t *target) excludes(other *target) bool {
	if t.engine.Served && other.engine.Served {
		sameServer := t.model.Server() == other.model.Server()
		return t.model.Ref == other.model.Ref || sameServer && t.engine.OwnSettings
	}
	return t.takesGPU && other.takesGPU
}

package bench

import (
	"errors"
	"runtime"
	"slices"

	"tokgauge/app/engines"
	"tokgauge/app/library"
	"tokgauge/app/result"
	"tokgauge/inference"
)

// enter turns the plan's models into targets, making the files that a ladder lacks.
func (r *runner) enter() error {
	enterFile := r.enterOnDevices
	if len(r.plan.Engines) > 0 {
		enterFile = r.enterOnEngines
	}
	for _, model := range r.plan.Models {
		variants, original := []library.Model{model}, library.Model{}
		if len(r.plan.Quants) > 0 {
			var err error
			variants, original, err = r.ladder(model)
			if err != nil {
				return err
			}
		}
		for _, variant := range variants {
			if err := enterFile(variant, original); err != nil {
				return err
			}
		}
	}
	r.noteWhoTakesGPU()
	return nil
}

func (r *runner) ladder(model library.Model) (variants []library.Model, original library.Model, err error) {
	if gap := r.Library.LadderGap(model, r.plan.Quants, r.Fit.RepositoryOf(model)); gap != nil {
		err = gap
		if r.plan.Download {
			err = r.Library.Fill(r.ctx, gap, r.schedule.report)
		}
	}
	if err != nil {
		return nil, original, err
	}
	return r.Library.Ladder(r.ctx, model, r.plan.Quants, r.schedule.report)
}

// chooseEngine gives all files of a ladder the engine of its original, so that only the quantization differs.
func (r *runner) chooseEngine(model, original library.Model) (library.Model, inference.Info, error) {
	if model.OnServer() {
		return model, model.EngineInfo(), nil
	}
	decisive, options := model, r.plan.loadOptions(r.plan.ContextTokens)
	if original.Path != "" && !model.TooNew {
		decisive = original.On(inference.ParseRef(model.Ref).Engine)
	}
	choice := r.Library.ChooseEngine(r.ctx, decisive, options)
	engine := choice.Engine
	if choice.Missing != nil {
		return model, engine, choice.Missing
	}
	if r.plan.Device == DeviceBoth && engine.ID == inference.Bundled && r.Fit.BundledGPU(options) == nil {
		_, installed := r.Library.OnUpstream(model)
		switch {
		case choice.IdleGPU != nil:
			return model, engine, choice.IdleGPU
		case !installed || options.Engine == inference.Bundled:
			return model, engine, errors.New("the bundled engine has no GPU here; to set the CPU against the GPU, run it on llama.cpp or pick one of Ollama's models")
		}
		engine = engines.Upstream()
	}
	return model.On(engine.ID), engine, checkOptions(model, engine, options)
}

func (r *runner) enterOnDevices(model, original library.Model) error {
	name := model.BareName()
	model, engine, err := r.chooseEngine(model, original)
	if err != nil {
		return err
	}
	both := r.plan.Device == DeviceBoth
	if engine.OwnSettings && (both || r.plan.Device == DeviceCPU) {
		return errors.New("an OpenAI-compatible server chooses its own device; start it once with and once without its GPU, and compare the two results")
	}
	cpuOnly := []bool{r.plan.Device == DeviceCPU}
	if both {
		cpuOnly = []bool{true, false}
	}
	for _, only := range cpuOnly {
		if err := r.addTarget(model, engine, original, name, only); err != nil {
			return err
		}
	}
	return nil
}

// addTarget passes over one that is there already.
func (r *runner) addTarget(model library.Model, engine inference.Info, original library.Model, name string, cpuOnly bool) error {
	if slices.ContainsFunc(r.targets, func(t *target) bool { return t.model.Ref == model.Ref && t.cpuOnly == cpuOnly }) {
		return nil
	}
	session, err := r.open(model)
	if err != nil {
		return err
	}
	t := &target{model: model, session: session, original: original, cpuOnly: cpuOnly, engine: engine, amongEngines: len(r.plan.Engines) > 0, prompter: newPrompter()}
	t.prompter.speculate = asksForGuesses(r.plan.Settings) && !engine.Served
	t.setup = result.Setup{Model: result.ModelName(name), Fingerprint: result.Text(model.Fingerprint())}
	told := t.identify(r)
	if told.Cloud {
		return t.cloudError()
	}
	t.work = workOf(model, told)
	r.targets = append(r.targets, t)
	return nil
}

// noteWhoTakesGPU matters only to a file that is measured beside another model. Ollama does not
// list its GPUs, so it is taken to use any that there is, as it does Apple's.
func (r *runner) noteWhoTakesGPU() {
	hasFile := slices.ContainsFunc(r.targets, func(t *target) bool { return !t.engine.Served })
	if !hasFile || len(r.targets) < 2 || r.plan.Device == DeviceCPU {
		return
	}
	setup := r.Library.Survey(r.ctx, false)
	hasGPU := map[inference.EngineID]bool{
		inference.Bundled:  r.Fit.BundledGPU(r.plan.loadOptions(0)) != nil,
		inference.LlamaCpp: len(setup.LlamaCppGPUs) > 0 || r.plan.Settings.RPC != "",
		inference.Ollama:   len(setup.Cards)+len(setup.BundledGPUs)+len(setup.LlamaCppGPUs) > 0 || runtime.GOOS == "darwin",
	}
	for _, t := range r.targets {
		t.takesGPU = !t.cpuOnly && t.model.Server() == "" && hasGPU[t.engine.ID]
	}
}

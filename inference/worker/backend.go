package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/internal/units"
	"tokgauge/internal/workload"
)

// Backend runs one GGUF file in a worker process.
type Backend struct {
	host    Host
	path    string
	process *process // nil while unloaded
	options inference.LoadOptions
	loaded  inference.Loaded
}

// Open returns a back end for a GGUF file. Nothing is read until Load.
func (h Host) Open(path string) *Backend { return &Backend{host: h, path: path} }

// Load checks the file and starts a worker on it, unless one is running.
func (b *Backend) Load(ctx context.Context, options inference.LoadOptions, progress func(float64)) (inference.Loaded, error) {
	if b.process != nil && b.options == options && b.process.settle() {
		return b.loaded, nil
	}
	_ = b.Unload() // never fails
	began := time.Now()
	loaded, fits, err := b.plan(options)
	if err != nil {
		return inference.Loaded{}, err
	}
	p, err := startProcess(b.host.Executable)
	if err != nil {
		return inference.Loaded{}, err
	}
	load := loadCommand{Path: b.path, Options: inference.LoadOptions{ContextTokens: loaded.ContextTokens, Threads: loaded.Threads, Users: options.Users, Force: !fits}}
	r, err := p.call(ctx, command{Load: &load}, func(e event) { progress(*e.Progress) })
	if err != nil {
		p.kill()
		return inference.Loaded{}, explain(err, "loading "+filepath.Base(b.path))
	}
	loaded.Kernels, loaded.PID = &r.Kernels, p.cmd.Process.Pid
	if p.log.GuessedTokenizer() {
		loaded.Warnings = append(loaded.Warnings, "The bundled engine does not know how this model splits text, so replies may be poor; a recent Ollama may run it better.")
	}
	if !r.Kernels.Tuned {
		loaded.Warnings = append(loaded.Warnings, inference.UntunedWarning)
	}
	b.process, b.options, b.loaded = p, options, loaded
	loaded.Took = time.Since(began)
	return loaded, nil
}

// plan settles the options from the file's header, and refuses what cannot run.
func (b *Backend) plan(options inference.LoadOptions) (loaded inference.Loaded, fits bool, err error) {
	header, err := gguf.Read(b.path)
	if err != nil {
		return loaded, false, err
	}
	loaded = inference.Loaded{
		Engine:        "Bundled engine",
		Threads:       cmp.Or(options.Threads, b.host.Threads, 1),
		ContextTokens: cmp.Or(options.ContextTokens, inference.DefaultContextTokens),
		Footprint:     &header.Footprint,
		Placement:     &inference.Placement{},
	}
	if trained := header.ContextTokens; trained > 0 && trained < loaded.ContextTokens {
		loaded.ContextTokens = trained
		if options.ContextTokens > 0 {
			loaded.Warnings = []string{fmt.Sprintf("The context is %s tokens, the most that this model was trained for.", units.Count(trained))}
		}
	}
	needed := workload.Of(header.Shape).BundledNeed(loaded.ContextTokens, max(options.Users, 1), loaded.Threads).Total()
	switch free := b.host.FreeMemory(); {
	case free == 0 || needed <= free:
		return loaded, true, nil
	case options.Force:
		loaded.Warnings = append(loaded.Warnings, "The model does not fit in the free memory, so its weights are read from the disk as it runs.")
		return loaded, false, nil
	default:
		return loaded, false, fmt.Errorf(
			"the model %s needs about %s of memory with a context of %s tokens, but only %s is free; close other programs, lower the context size or pick a smaller quantization, or load it anyway (--force on the command line)",
			filepath.Base(b.path), units.Memory(needed), units.Count(loaded.ContextTokens), units.Memory(free))
	}
}

// Generate streams a reply. The KV cache stays in the worker between calls.
func (b *Backend) Generate(ctx context.Context, request inference.Request, observer inference.Observer) (inference.Timing, error) {
	r, err := b.call(ctx, command{Generate: &request}, func(e event) {
		if e.Token != nil {
			observer.Token(*e.Token)
		} else {
			observer.Prompt(*e.Prompt)
		}
	})
	return r.Timing, explain(err, "replying")
}

// Tokenize returns the loaded model's token ids for the text, with none added.
func (b *Backend) Tokenize(ctx context.Context, text string) ([]int32, error) {
	r, err := b.call(ctx, command{Tokenize: &text}, ignoreEvent)
	return r.Tokens, explain(err, "reading the text")
}

func (b *Backend) call(ctx context.Context, c command, observe func(event)) (result, error) {
	if b.process == nil || !b.process.settle() {
		_ = b.Unload()
		return result{}, errors.New("the engine is no longer running; retry to load the model again")
	}
	return b.process.call(ctx, c, observe)
}

// Unload ends the worker.
func (b *Backend) Unload() error {
	if b.process != nil {
		b.process.kill()
		b.process = nil
	}
	return nil
}

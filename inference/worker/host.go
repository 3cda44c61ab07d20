package worker

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"tokgauge/inference"
	"tokgauge/inference/gguf"
)

// Host is what the bundled engine needs to know of its surroundings.
type Host struct {
	// Executable is the program to start with Subcommand.
	Executable string
	// Threads is the default number of compute threads.
	Threads int
	// FreeMemory returns the bytes of RAM that are available, 0 if unknown.
	FreeMemory func() int64
}

// Kernels asks a short-lived worker which CPU kernels it finds.
func (h Host) Kernels(ctx context.Context) (inference.Kernels, error) {
	p, err := startProcess(h.Executable)
	if err != nil {
		return inference.Kernels{}, err
	}
	defer p.kill()
	r, err := p.call(ctx, command{Kernels: true}, ignoreEvent)
	return r.Kernels, explain(err, "starting")
}

// Quantize writes the GGUF file source to target in another quantization,
// reporting the tensors done. After an error target may hold a partial file.
func (h Host) Quantize(ctx context.Context, source, target string, quant gguf.Quant, progress func(done, total int)) error {
	p, err := startProcess(h.Executable)
	if err != nil {
		return err
	}
	defer p.kill()
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watcher.Go(func() { // llama.cpp reports this progress in its log only
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(100 * time.Millisecond):
				progress(p.log.TensorsDone())
			}
		}
	})
	_, err = p.call(ctx, command{Quantize: &quantizeCommand{Source: source, Target: target, FileType: quant.FileType}}, ignoreEvent)
	return explain(err, "quantizing "+filepath.Base(source))
}

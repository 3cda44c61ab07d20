package engines

import (
	"context"

	"tokgauge/inference"
	"tokgauge/inference/ollama"
)

type ollamaEngine struct{ registry *Registry }

func (ollamaEngine) Info() inference.Info { return ollama.Info() }

func (ollamaEngine) Devices(context.Context) ([]inference.Device, error) { return nil, nil }

func (e ollamaEngine) Open(ref inference.Ref) inference.Backend {
	server, err := e.registry.ollamaAt(context.Background(), ref.Server)
	if err != nil {
		return unavailable{err}
	}
	return server.Open(ref.Model)
}

// DefaultContextTokens is the context that an engine takes unless told, on a machine with this much video memory in all.
func DefaultContextTokens(engine inference.EngineID, videoBytes int64) int {
	if engine == inference.Ollama {
		return ollama.DefaultContextTokens(videoBytes)
	}
	return inference.DefaultContextTokens
}

func (r *Registry) ollamaAt(ctx context.Context, server string) (*ollama.Server, error) {
	if server == "" {
		return r.ollama, nil
	}
	address, key, err := r.reach(ctx, server)
	if err != nil {
		return nil, err
	}
	return ollama.At(address, key), nil
}

// Listed is a model that the Ollama at OLLAMA_HOST has.
type Listed struct {
	Ref       inference.Ref
	Quant     string
	SizeBytes int64
	// Cloud models run on ollama.com, so their prompts leave the machine.
	Cloud bool
}

// OllamaModels lists them. It fails if no Ollama runs there.
func (r *Registry) OllamaModels(ctx context.Context) (listed []Listed, err error) {
	models, err := r.ollama.Models(ctx)
	for _, m := range models {
		listed = append(listed, Listed{Ref: inference.Ref{Engine: inference.Ollama, Model: m.Name}, Quant: m.Quant, SizeBytes: m.SizeBytes, Cloud: m.Cloud})
	}
	return listed, err
}

// PullIntoOllama has the model's server download it, and reports the bytes of each part.
func (r *Registry) PullIntoOllama(ctx context.Context, ref inference.Ref, progress func(done, total int64)) error {
	server, err := r.ollamaAt(ctx, ref.Server)
	if err != nil {
		return err
	}
	return server.Pull(ctx, ref.Model, progress)
}

// AddToOllama copies a GGUF file into the Ollama at OLLAMA_HOST under a name.
func (r *Registry) AddToOllama(ctx context.Context, path, name string, progress func(done, total int64)) (inference.Ref, error) {
	return inference.Ref{Engine: inference.Ollama, Model: name}, r.ollama.Import(ctx, path, name, progress)
}

package engines

import (
	"context"

	"tokgauge/inference"
	"tokgauge/inference/llamaserver"
	"tokgauge/inference/openai"
)

type openAIEngine struct{ registry *Registry }

func (openAIEngine) Info() inference.Info { return openai.Info() }

func (openAIEngine) Devices(context.Context) ([]inference.Device, error) { return nil, nil }

func (e openAIEngine) Open(ref inference.Ref) inference.Backend {
	address, key, err := e.registry.reach(context.Background(), ref.Server)
	if err != nil {
		return unavailable{err}
	}
	return llamaserver.OpenRunning(address, key, ref.Model, e.registry.llamaHost())
}

package worker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tokgauge/inference"
	"tokgauge/internal/units"
)

// gpuError is a failure that the CPU may not share.
type gpuError struct{ gpu, cause string }

func (e gpuError) Error() string { return fmt.Sprintf("the %s failed (%s)", e.gpu, e.cause) }

// blameGPU turns the engine's failure into a gpuError if the model is on one. Other errors pass through.
func blameGPU(err error, loaded inference.Loaded) error {
	f, failed := errors.AsType[*failure](err)
	if !failed || loaded.Placement.Device == nil {
		return err
	}
	fault := gpuError{gpu: "GPU " + loaded.Placement.Device.Label(), cause: f.Error()}
	if outOfMemory.MatchString(f.log.String()) {
		fault.cause = "it ran out of memory, which fewer GPU layers would avoid"
	}
	return fault
}

func (p *process) probe(ctx context.Context, device *inference.Device) error {
	began := time.Now()
	r, err := p.call(ctx, command{Probe: device}, ignoreEvent)
	if p.probing += time.Since(began); r.Bandwidth > 0 {
		device.ReadBandwidth = &r.Bandwidth
	}
	return err
}

func (p plan) withoutGPU(fault gpuError) plan {
	p.options.CPUOnly = true
	p.warn(fmt.Sprintf("The model runs on the CPU, as %v.", fault))
	return p
}

// offload asks the worker for its GPUs, and puts as many layers on one as were asked for, or else as fit.
func (p *plan) offload(ctx context.Context, worker *process) error {
	asked := p.options
	if p.options.Device = ""; asked.CPUOnly {
		return nil
	}
	r, err := worker.call(ctx, command{Devices: true}, ignoreEvent)
	if err != nil {
		return gpuError{gpu: "search for a GPU", cause: err.Error()}
	}
	device, err := inference.PickDevice(r.Devices, asked)
	if device == nil {
		if err != nil {
			p.warn(fmt.Sprintf("The model runs on the CPU, as %v.", err))
		} else if asked.GPULayers > 0 {
			p.warn("The model runs on the CPU, as the bundled engine has no GPU to put layers on.")
		}
		return nil
	}
	need, all := p.work.OffloadNeed(asked.ContextTokens, asked.Users), int(p.work.Layers)+1
	layers := min(asked.GPULayers, all)
	if layers == 0 {
		layers = p.work.LayersIn(need, device.FreeBytes)
	}
	if layers == 0 {
		p.warn(fmt.Sprintf("The model runs on the CPU, as not one of its layers fits in the %s that are free on the %s.", units.Memory(device.FreeBytes), device.Description))
		return nil
	}
	p.options.Device, p.options.GPULayers = device.Name, layers
	share := p.shareOf(layers)
	p.loaded.Placement = &inference.Placement{Device: device, GPUShare: share, GPUBytes: int64(share * float64(need.Weights+need.Cache))}
	if layers < p.work.LayersIn(need, device.FreeBytes) {
		p.loaded.Placement.Remedy = "more GPU layers would fit"
	}
	return blameGPU(worker.probe(ctx, device), p.loaded)
}

// shareOf is the part of a token's weights that lies on the GPU. llama.cpp
// moves the last layers first, and the output layer only after all others.
func (p *plan) shareOf(layers int) float64 {
	if int64(layers) > p.work.Layers {
		return 1
	}
	var onGPU int64
	for _, tensor := range p.shape.Tensors {
		number, _, _ := strings.Cut(strings.TrimPrefix(tensor.Name, "blk."), ".")
		if layer, err := strconv.ParseInt(number, 10, 64); err == nil && layer >= p.work.Layers-int64(layers) {
			onGPU += p.shape.ActiveBytes(tensor)
		}
	}
	return float64(onGPU) / float64(max(p.work.ActiveBytes, 1))
}

package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"
	"time"

	"tokgauge/inference"
	"tokgauge/internal/units"
)

// gpuError is a failure that the CPU may not share.
type gpuError struct {
	gpu, cause string
	// layers were on it when it ran out of memory; 0 after any other failure.
	layers int
}

func (e gpuError) Error() string { return fmt.Sprintf("the %s failed (%s)", e.gpu, e.cause) }

// blameGPU turns the engine's failure into a gpuError if the model is on one, and is not itself the cause.
func (p *plan) blameGPU(err error) error {
	f, failed := errors.AsType[*failure](err)
	if !failed || p.options.Device == "" || f.refusal() != nil || unknownArchitecture.MatchString(f.log.String()) {
		return err
	}
	fault := gpuError{gpu: "GPU " + p.loaded.Placement.Device.Label(), cause: f.Error()}
	if outOfMemory.MatchString(f.log.String()) {
		fault.cause, fault.layers = "it ran out of memory, which fewer GPU layers would avoid", p.options.GPULayers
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

// after is the plan to try next. A number of layers that was our own estimate is lowered once.
func (p plan) after(fault gpuError) plan {
	if fewer := fault.layers * 3 / 4; fewer > 0 && p.options.GPULayers == 0 {
		p.options.GPULayers, p.lowered = fewer, true
		return p
	}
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
	fitting := p.layersIn(device.FreeBytes)
	layers := min(cmp.Or(asked.GPULayers, fitting), int(p.work.Layers)+1)
	if layers == 0 {
		p.warn(fmt.Sprintf("The model runs on the CPU, as not one of its layers fits in the %s that are free on the %s.", units.Memory(device.FreeBytes), device.Description))
		return nil
	}
	p.options.Device, p.options.GPULayers = device.Name, layers
	p.loaded.Placement = &inference.Placement{Device: device}
	p.loaded.Placement.GPUBytes, p.loaded.Placement.GPUShare = p.onGPU(layers)
	if layers < fitting && !p.lowered {
		p.loaded.Placement.Remedy = "more GPU layers would fit"
	}
	return p.blameGPU(worker.probe(ctx, device))
}

// layersIn is how many fit. Of a split model, a prompt's batch also copies the
// CPU's matrices to the GPU one by one, so the largest needs room there.
func (p *plan) layersIn(freeBytes int64) int {
	need := p.work.OffloadNeed(p.options.ContextTokens, p.options.Users)
	if need.Total() <= freeBytes {
		return int(p.work.Layers) + 1
	}
	var largest int64
	for _, tensor := range p.shape.Tensors {
		if p.shape.ActiveBytes(tensor) > 0 {
			largest = max(largest, tensor.Bytes)
		}
	}
	return sort.Search(int(p.work.Layers), func(fitting int) bool {
		bytes, _ := p.onGPU(fitting + 1)
		return bytes+largest+need.Engine > freeBytes
	})
}

// onGPU is what that many layers take with their cache, and their share of a token's
// weights. llama.cpp moves the last layers first, and the output layer only after all others.
func (p *plan) onGPU(layers int) (bytes int64, share float64) {
	need := p.work.OffloadNeed(p.options.ContextTokens, p.options.Users)
	if int64(layers) > p.work.Layers {
		return need.Weights + need.Cache, 1
	}
	for _, tensor := range p.shape.Tensors {
		number, _, _ := strings.Cut(strings.TrimPrefix(tensor.Name, "blk."), ".")
		if layer, err := strconv.ParseInt(number, 10, 64); err == nil && layer >= p.work.Layers-int64(layers) {
			bytes, share = bytes+tensor.Bytes, share+float64(p.shape.ActiveBytes(tensor))/float64(max(p.work.ActiveBytes, 1))
		}
	}
	return bytes + need.Cache*int64(layers)/p.work.Layers, share
}

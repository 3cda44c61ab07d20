package readout

import (
	"slices"

	"tokgauge/hw"
	"tokgauge/inference"
)

// Memory is one memory that holds a share of the model.
type Memory struct {
	Name string `json:"name"`
	// GPU is the device's UUID; empty for RAM and for a GPU that NVML does not see.
	GPU string `json:"gpu,omitempty"`
	// Share of the model, 0 to 1. Below 1 it is an estimate, from memory sizes.
	Share float64 `json:"share"`
	// Peak bandwidth in bytes a second: from NVML for a GPU that it sees, and otherwise measured.
	Peak *float64 `json:"peak,omitempty"`
	// PeakEstimated is set when other programs disturbed that measurement.
	PeakEstimated bool `json:"peak_estimated,omitempty"`
}

const ramName = "RAM"

// MemoriesOf is Locate for a model on this machine, and nil for any other.
func MemoriesOf(loaded inference.Loaded, machine hw.Machine, monitor *hw.Monitor) []Memory {
	p := loaded.Placement
	if p == nil || loaded.Remote {
		return nil
	}
	var held map[string]int64
	if p.GPUShare > 0 && p.Device == nil {
		held = monitor.GPUMemoryOf(p.Process)
	}
	return Locate(*p, machine, monitor.Sample().GPUs, held)
}

// ProcessesOf lists the engine's, if it runs on this machine.
func ProcessesOf(loaded inference.Loaded) []int {
	switch {
	case loaded.PID != 0:
		return []int{loaded.PID}
	case !loaded.Remote && loaded.Placement != nil:
		return hw.ProcessesNamed(loaded.Placement.Process)
	}
	return nil
}

// Locate works out which memories hold a model. held is the video memory that
// the engine's processes hold on each GPU, by UUID, where the driver tells.
func Locate(placement inference.Placement, machine hw.Machine, gpus []hw.GPUSample, held map[string]int64) []Memory {
	var memories []Memory
	if placement.Device != nil {
		memories = []Memory{memoryOf(*placement.Device, placement.GPUShare, gpus)}
	} else if placement.GPUShare > 0 {
		memories = locateOnGPUs(placement, gpus, held)
	}
	if placement.GPUShare < 1 {
		memories = append(memories, Memory{Name: ramName, Share: 1 - placement.GPUShare, Peak: machine.MemoryBandwidth, PeakEstimated: machine.BandwidthDisturbed})
	}
	return memories
}

func memoryOf(device inference.Device, share float64, gpus []hw.GPUSample) Memory {
	for _, gpu := range gpus {
		if gpu.UUID == device.UUID {
			return Memory{Name: gpu.Name, GPU: gpu.UUID, Share: share, Peak: gpu.PeakBandwidth}
		}
	}
	return Memory{Name: device.Description, Share: share, Peak: device.ReadBandwidth}
}

func locateOnGPUs(placement inference.Placement, gpus []hw.GPUSample, held map[string]int64) []Memory {
	var totalHeld int64
	for _, bytes := range held {
		totalHeld += bytes
	}
	var certain, plausible []Memory
	for _, gpu := range gpus {
		memory := Memory{Name: gpu.Name, GPU: gpu.UUID, Share: placement.GPUShare, Peak: gpu.PeakBandwidth}
		// Ollama's figure for a model's size can be somewhat above the truth.
		if gpu.MemoryUsedBytes == nil || *gpu.MemoryUsedBytes >= placement.GPUBytes*3/4 {
			plausible = append(plausible, memory)
		}
		if bytes := held[gpu.UUID]; bytes > 0 {
			memory.Share *= float64(bytes) / float64(totalHeld)
			certain = append(certain, memory)
		}
	}
	switch {
	case len(certain) > 0:
		return certain
	case len(plausible) == 1:
		return plausible
	}
	return []Memory{{Name: "GPU", Share: placement.GPUShare}}
}

// Ceiling is the speed in tok/s at which reading the model would take all the
// bandwidth. The parts of a split model are read one after the other.
func (r Run) Ceiling() *float64 {
	if r.BytesPerToken == nil || len(r.Memories) == 0 {
		return nil
	}
	var secondsPerToken float64
	for _, memory := range r.Memories {
		if memory.Peak == nil {
			return nil
		}
		secondsPerToken += memory.Share * float64(*r.BytesPerToken) / *memory.Peak
	}
	return new(1 / secondsPerToken)
}

// Utilization is the forward passes a second as a share of the ceiling.
func (r Run) Utilization() *float64 {
	speed, ceiling := r.PassSpeed(), r.Ceiling()
	if speed == nil || ceiling == nil {
		return nil
	}
	return new(*speed / *ceiling)
}

// BandwidthUsed is the bytes a second that the reply reads from one memory.
func (r Run) BandwidthUsed(memory Memory) *float64 {
	speed := r.PassSpeed()
	if speed == nil || r.BytesPerToken == nil {
		return nil
	}
	return new(memory.Share * float64(*r.BytesPerToken) * *speed)
}

// IsSplit reports whether the model lies in several memories, which makes its
// bandwidth figures estimates.
func (r Run) IsSplit() bool { return len(r.Memories) > 1 }

// CeilingEstimated reports whether the ceiling rests on an estimate.
func (r Run) CeilingEstimated() bool {
	return r.IsSplit() || slices.ContainsFunc(r.Memories, func(memory Memory) bool { return memory.PeakEstimated })
}

// UsesCPU reports whether this machine's processor runs any of the model.
func (r Run) UsesCPU() bool {
	return slices.ContainsFunc(r.Memories, func(memory Memory) bool { return memory.Name == ramName })
}

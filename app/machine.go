package app

import (
	"fmt"

	"tokgauge/app/readout"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/internal/units"
)

// MachineFigures describes a machine and the bundled engine's kernels on it.
func MachineFigures(machine hw.Machine, kernels inference.Kernels) []readout.Figure {
	tuning := "tuned"
	if !kernels.Tuned {
		tuning = "not tuned"
	}
	bandwidth := readout.RAMBandwidth(machine)
	switch {
	case machine.BandwidthDisturbed:
		bandwidth += " (measured while the machine was busy)"
	case machine.MemoryBandwidth != nil:
		bandwidth += " (measured)"
	}
	figures := []readout.Figure{
		{Label: "Processor", Value: fmt.Sprintf("%s, %s, %s", machine.CPU, units.Plural(machine.Cores, "core"), units.Plural(machine.Threads, "thread")),
			Help: "Its physical cores, and the threads that they can run at once."},
		{Label: "Kernels", Value: fmt.Sprintf("%s (%s)", kernels.Name, tuning),
			Help: "The instruction set that the bundled engine computes with; kernels that are not tuned are several times slower."},
		{Label: "RAM bandwidth", Value: bandwidth,
			Help: "The best of several streaming reads on all cores, over a buffer far larger than the processor's cache."},
	}
	for _, gpu := range machine.GPUs {
		memory := "memory " + readout.Unknown
		if gpu.MemoryBytes != nil {
			memory = units.Memory(*gpu.MemoryBytes)
		}
		figures = append(figures, readout.Figure{
			Label: gpu.Name, Value: fmt.Sprintf("%s, peak %s (NVML)", memory, readout.Bandwidth(gpu.PeakBandwidth)),
			Help: "The peak bandwidth is the memory's maximum clock times two times its bus width, as the driver reports them.",
		})
	}
	if len(machine.GPUs) == 0 {
		figures = append(figures, readout.Figure{Label: "NVIDIA GPU", Value: "none found", Help: "GPU figures come from NVML, which is part of NVIDIA's driver on Linux."})
	}
	return figures
}

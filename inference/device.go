package inference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Device is a GPU that the bundled engine can compute on.
type Device struct {
	// Name is the engine's, such as "CUDA0" or "Vulkan1", and Description the maker's.
	Name, Description string
	// UUID is in NVML's form, or empty.
	UUID string
	// Integrated is set for a GPU that computes from the RAM.
	Integrated             bool
	MemoryBytes, FreeBytes int64
	// ReadBandwidth is from a streaming read on it, in bytes a second; nil if that was not measured.
	ReadBandwidth *float64
}

// Label names a device to people.
func (d Device) Label() string { return d.Description + " (" + d.Name + ")" }

// PickDevice finds the GPU that the options ask for, or nil for the CPU. Left to
// choose, it takes the one with the most memory. An integrated GPU is then
// passed over, as it has only the CPU's bandwidth, unless it is Apple's.
func PickDevice(devices []Device, options LoadOptions) (*Device, error) {
	if options.CPUOnly {
		return nil, nil
	}
	if options.Device != "" {
		names := []string{"cpu"}
		for _, device := range devices {
			if strings.EqualFold(device.Name, options.Device) {
				return &device, nil
			}
			names = append(names, device.Name)
		}
		return nil, fmt.Errorf("the bundled engine has no device called %q, only %s", options.Device, strings.Join(names, ", "))
	}
	suited := slices.DeleteFunc(slices.Clone(devices), func(d Device) bool { return d.Integrated && !strings.HasPrefix(d.Description, "Apple") })
	if len(suited) == 0 {
		return nil, nil
	}
	return new(slices.MaxFunc(suited, func(a, b Device) int { return cmp.Compare(a.MemoryBytes, b.MemoryBytes) })), nil
}

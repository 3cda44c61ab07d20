//go:build cgo

package hw

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// gpmCounter reads the true DRAM bandwidth counter of Hopper and newer GPUs.
// A nil counter is a GPU without one.
type gpmCounter struct {
	library       nvml.Interface
	device        nvml.Device
	older, newest nvml.GpmSample
	takenAt       time.Time // of newest
}

func openGPM(calls driver, device nvml.Device) *gpmCounter {
	for _, symbol := range []string{"nvmlGpmSampleGet", "nvmlGpmSampleFree", "nvmlGpmMetricsGet"} {
		if !calls.has(symbol) {
			return nil
		}
	}
	support := query(calls, "nvmlGpmQueryDeviceSupport", device.GpmQueryDeviceSupport)
	if support == nil || support.IsSupportedDevice == 0 {
		return nil
	}
	first := query(calls, "nvmlGpmSampleAlloc", calls.library.GpmSampleAlloc)
	if first == nil {
		return nil
	}
	second := query(calls, "nvmlGpmSampleAlloc", calls.library.GpmSampleAlloc)
	if second == nil {
		_ = (*first).Free()
		return nil
	}
	return &gpmCounter{library: calls.library, device: device, older: *first, newest: *second}
}

// utilization is the share of DRAM bandwidth used since the previous call.
func (c *gpmCounter) utilization() *float64 {
	if c == nil || c.older.Get(c.device) != nvml.SUCCESS {
		return nil
	}
	span := time.Since(c.takenAt)
	c.older, c.newest, c.takenAt = c.newest, c.older, time.Now()
	if !isRateSpan(span) {
		return nil
	}
	request := nvml.GpmMetricsGetType{NumMetrics: 1, Sample1: c.older, Sample2: c.newest}
	request.Metrics[0].MetricId = uint32(nvml.GPM_METRIC_DRAM_BW_UTIL)
	if c.library.GpmMetricsGet(&request) != nvml.SUCCESS || nvml.Return(request.Metrics[0].NvmlReturn) != nvml.SUCCESS {
		return nil
	}
	if percent := request.Metrics[0].Value; percent >= 0 && percent <= 100 { // excludes NaN
		return new(percent / 100)
	}
	return nil
}

func (c *gpmCounter) close() {
	if c != nil {
		_, _ = c.older.Free(), c.newest.Free()
	}
}

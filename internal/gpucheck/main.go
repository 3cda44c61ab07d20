// Gpucheck runs a model of random weights on the bundled engine's GPU, and prints
// TokGauge's bandwidth figure beside the driver's own. "make gpu-check" runs it.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"text/tabwriter"

	"tokgauge/app/fit"
	"tokgauge/app/readout"
	"tokgauge/assets"
	"tokgauge/internal/units"
)

// reply is the part of "chat --json" that is shown.
type reply struct {
	Speed    *float64 `json:"tokens_per_second"`
	Share    *float64 `json:"bandwidth_utilization"`
	Warnings []string `json:"warnings"`
	Memories []struct {
		Name string   `json:"name"`
		Used *float64 `json:"used_bandwidth_gbps"`
		Peak *float64 `json:"peak_bandwidth_gbps"`
	} `json:"memories"`
	GPUs []counters `json:"gpus"`
}

type counters struct {
	Name string   `json:"name"`
	Busy *float64 `json:"memory_busy"`
	GPM  *float64 `json:"dram_bandwidth_utilization"`
}

var (
	program = flag.String("program", "bin/tokgauge", "the TokGauge to check")
	model   = flag.String("model", "Llama 3.1 8B", "the catalogue's model whose shape to take")
	device  = flag.String("device", "auto", "a GPU by its name in \"tokgauge hw\"")
	tokens  = flag.Int("tokens", 512, "the length of the reply")
)

func main() {
	flag.Parse()
	if err := check(); err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
		os.Exit(1)
	}
}

func check() error {
	// Not the system's temporary folder, which may lie in RAM.
	home, err := os.MkdirTemp(filepath.Dir(*program), "gpu-check")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	run := func(args ...string) ([]byte, error) {
		command := exec.Command(*program, append(args, "--json")...)
		command.Env, command.Stderr = append(os.Environ(), "TOKGAUGE_HOME="+home), os.Stderr
		return command.Output()
	}
	var machine struct {
		Devices  []json.RawMessage
		Warnings []string
	}
	output, err := run("hw")
	if err = cmp.Or(err, json.Unmarshal(output, &machine)); err != nil {
		return err
	}
	if warn(machine.Warnings); len(machine.Devices) == 0 {
		return errors.New("the bundled engine has no GPU; build with \"make GPU=cuda\" or \"make GPU=vulkan\"")
	}
	path := filepath.Join(home, "random.gguf")
	if err := writeModel(path); err != nil {
		return err
	}
	var r reply
	output, err = run("chat", path, "Hi", "--device", *device, "--max-tokens", strconv.Itoa(*tokens), "--ctx", strconv.Itoa(*tokens+256), "--no-speculation")
	if err = cmp.Or(err, json.Unmarshal(output, &r)); err != nil {
		return err
	}
	return r.print()
}

func writeModel(path string) error {
	var entries []fit.Entry
	if err := json.Unmarshal(assets.Catalogue, &entries); err != nil {
		return err
	}
	at := slices.IndexFunc(entries, func(e fit.Entry) bool { return e.Name == *model })
	if at < 0 {
		return fmt.Errorf("the catalogue has no model called %q", *model)
	}
	fmt.Printf("Running random weights in the shape of %s at Q4_K_M.\n", *model)
	return entries[at].WriteRandom(path, "Q4_K_M")
}

func warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "Warning:", warning)
	}
}

func (r reply) print() error {
	warn(r.Warnings)
	if len(r.Memories) != 1 || r.Memories[0].Name == "RAM" {
		return errors.New("the model did not run on the GPU alone; for a small or integrated one, try make gpu-check CHECK='-model \"Llama 3.2 1B\" -device Vulkan0'")
	}
	memory, busiest := r.Memories[0], counters{}
	for _, gpu := range r.GPUs { // of two cards with one name, the busy one ran it
		if gpu.Name == memory.Name && (busiest.Busy == nil || gpu.Busy != nil && *gpu.Busy > *busiest.Busy) {
			busiest = gpu
		}
	}
	show := func(value *float64, format func(float64) string) string {
		if value == nil {
			return readout.Unknown
		}
		return format(*value)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "GPU\tTOK/S\tGB/S USED\tGB/S PEAK\tOUR BANDWIDTH\tMEMORY BUSY (NVML)\tBANDWIDTH (GPM)")
	_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", memory.Name, show(r.Speed, units.Number), show(memory.Used, units.Number), show(memory.Peak, units.Number),
		show(r.Share, units.Percent), show(busiest.Busy, units.Percent), show(busiest.GPM, units.Percent))
	return table.Flush() // which reports any fault of writing
}

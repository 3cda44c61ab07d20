package llamaserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/cpu"

	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/inference/internal/kernelfolder"
	"tokgauge/internal/atomicfile"
	"tokgauge/internal/logging"
)

// Kernels puts TokGauge's CPU kernels into llama.cpp's programs, once they are proven in that build.
// It is safe for concurrent use.
type Kernels struct {
	library, instructions string
	// folder keeps the verdicts.
	folder     string
	freeMemory func() int64

	// turn is held during a proof, and guards verdicts.
	turn     chan struct{}
	verdicts map[string]Verdict
}

// FindKernels returns nil if no library of them suits this processor. Verdicts are
// kept in folder. freeMemory gives the bytes of RAM that are available, 0 if unknown.
func FindKernels(folder string, freeMemory func() int64) *Kernels {
	x := cpu.X86
	avx2 := x.HasAVX2 && x.HasFMA
	avx512 := avx2 && x.HasAVX512F && x.HasAVX512VL && x.HasAVX512DQ && x.HasAVX512BW
	for _, kernels := range kernelfolder.Candidates() {
		for _, form := range []struct {
			variant, instructions string
			runs                  bool
		}{
			{"icelake", "AVX-512 VNNI", avx512 && x.HasAVX512VBMI && x.HasAVX512VNNI},
			{"skylakex", "AVX-512", avx512},
			{"alderlake", "AVX2 VNNI", avx2 && x.HasAVXVNNI},
			{"haswell", "AVX2", avx2},
		} {
			library, _ := filepath.Abs(filepath.Join(kernels, "llama.cpp", "libtokgauge-"+form.variant+".so")) // then it is not found
			if _, err := os.Stat(library); err == nil && form.runs {
				return &Kernels{library, form.instructions, folder, freeMemory, make(chan struct{}, 1), map[string]Verdict{}}
			}
		}
	}
	return nil
}

// Verdict proves the kernels in a llama-server, which takes some seconds, unless
// that was done for the same files of both. It fails only if ctx ends.
func (k *Kernels) Verdict(ctx context.Context, executable string) (Verdict, error) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return Verdict{}, ctx.Err()
	}
	if path, err := exec.LookPath(executable); err == nil {
		executable = path
	}
	file := k.verdictFile(executable)
	for _, kept := range []Verdict{k.verdicts[file], readVerdict(file)} {
		if kept.holds() {
			return kept, nil
		}
	}
	verdict, err := prove(ctx, executable, k.library)
	if ctx.Err() != nil {
		return Verdict{}, ctx.Err()
	}
	verdict.Instructions = k.instructions
	if err == nil {
		keepVerdict(file, verdict)
	} else { // the cause may pass, so the next start of TokGauge tries again
		verdict.Fault = "it could not run the model that proves them: " + firstLine(err)
		verdict.Files = identify([]string{executable})
	}
	k.verdicts[file] = verdict
	logging.Logger().Info("tried the kernels in llama.cpp", "program", executable, "fault", verdict.Fault, "in panels", verdict.InPanels, "in rows", verdict.InRows)
	return verdict, nil
}

// Forget has every build proven again.
func (k *Kernels) Forget() error {
	k.turn <- struct{}{}
	defer func() { <-k.turn }()
	clear(k.verdicts)
	return os.RemoveAll(k.folder)
}

// verdictFile is named after all that decides a verdict, but for the build's files, which it lists.
func (k *Kernels) verdictFile(executable string) string {
	library, _ := os.ReadFile(k.library) // one that cannot be read fails its proof
	identity := fmt.Appendln(library, proofRevision, executable, cpu.X86, os.Getenv("LD_LIBRARY_PATH"), os.Getenv("LD_PRELOAD"), os.Getenv("GGML_BACKEND_PATH"))
	return filepath.Join(k.folder, fmt.Sprintf("%.16x.json", sha256.Sum256(identity)))
}

// readVerdict gives one that does not hold, if the file is missing or damaged.
func readVerdict(file string) (verdict Verdict) {
	text, _ := os.ReadFile(file)
	if json.Unmarshal(text, &verdict) != nil {
		return Verdict{}
	}
	return verdict
}

func keepVerdict(file string, verdict Verdict) {
	text, err := json.MarshalIndent(verdict, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err == nil {
		err = atomicfile.Write(file, text, 0o600)
	}
	if err != nil {
		logging.Logger().Error("the verdict on the kernels was not kept", "error", err)
	}
}

// layout is how weights lie in the RAM.
type layout int

const (
	// inPanels is the faster. They are read into memory and rearranged, and no other back end gets at them.
	inPanels layout = iota
	// inRows leaves them as in the file, which may be mapped, and a GPU may read them for a prompt.
	inRows
)

// briefSpin has a thread of GCC's OpenMP sleep once it has waited about as long as waking it takes. By default it
// spins a hundred times as long, at each of a token's hundreds of barriers, while the thread it waits for may need that core.
const briefSpin = "GOMP_SPINCOUNT=3000"

// preloading is the environment that puts the library into one of llama.cpp's programs.
func preloading(library string, weights layout) []string {
	before := func(variable, value string) string {
		return variable + "=" + strings.TrimSuffix(value+":"+os.Getenv(variable), ":")
	}
	// LD_PRELOAD cannot hold a space, which the folder may have.
	variables := []string{before("LD_LIBRARY_PATH", filepath.Dir(library)), before("LD_PRELOAD", filepath.Base(library))}
	if os.Getenv("GOMP_SPINCOUNT") == "" && os.Getenv("OMP_WAIT_POLICY") == "" {
		variables = append(variables, briefSpin)
	}
	if weights == inRows {
		return append(variables, "TOKGAUGE_PANELS=0")
	}
	// A mapped file would stay resident beside its panels. Each build ignores the other's way to say so.
	return append(variables, "TOKGAUGE_PANELS=1", "LLAMA_ARG_LOAD_MODE=none", "LLAMA_ARG_MMAP=0")
}

// For gives what to start any program of a llama-server's build with, for one model file.
// besideGPU is set if the program may use one.
func (k *Kernels) For(ctx context.Context, executable, model string, options inference.LoadOptions, besideGPU bool) Additions {
	verdict, err := k.Verdict(ctx, executable)
	if err != nil {
		return Additions{} // the start fails for the same reason
	}
	if reason := verdict.Reason(); reason != "" && !besideGPU {
		return Additions{Warnings: []string{inference.PlainWarning(reason)}}
	}
	weights := inRows
	mustBeMapped := options.Force || asksForMapping.MatchString(options.ExtraArguments) || !k.fitsInMemory(model)
	if !besideGPU && !mustBeMapped && !options.PlainWeights {
		weights = inPanels
	}
	if !verdict.suits(weights) {
		return Additions{}
	}
	return Additions{Environment: preloading(k.library, weights), Kernels: &inference.Kernels{Name: verdict.Name(), Tuned: true}}
}

var asksForMapping = regexp.MustCompile(`(^|\s)(--mmap|--load-mode|-lm)\b`)

// fitsInMemory leaves room for a cache. The system can drop a mapped file's pages, but not a copy's.
func (k *Kernels) fitsInMemory(model string) bool {
	header, err := gguf.Read(model)
	return err == nil && header.Footprint.WeightBytes < k.freeMemory()/4*3
}

// Hook has each start of a server for one model file take the kernels.
func (k *Kernels) Hook(model string) Hook {
	return func(ctx context.Context, build *Build, options inference.LoadOptions, gpus []inference.Device) Additions {
		return k.For(ctx, build.Executable, model, options, len(gpus) > 0)
	}
}

include scripts/cgo.env

# no_animations steadies the caret, whose blinking would take CPU from the model.
TAGS := no_animations
STARTER := SmolLM2-135M-Instruct
# WINDOW=off builds the command line alone, which needs no X11 or OpenGL.
NO_WINDOW := $(filter off,$(WINDOW))
PROGRAM_TAGS := $(if $(NO_WINDOW),nowindow,$(TAGS))
VERSION := $(shell sed -n 's/^ *Version = "\(.*\)"/\1/p' FyneApp.toml)
PACKAGE := tokgauge-$(VERSION)-linux-$(shell uname -m)$(if $(NO_WINDOW),-no-window)
# These start the program, which the race detector would not see, or compile llama.cpp.
PROGRAM_TESTS := tokgauge/inference/llama tokgauge/internal/e2e
# go test compiles even a package with no tests, and some of those link llama.cpp.
UNITS = $(filter-out $(PROGRAM_TESTS),$(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...))
# These share the most between goroutines, so make test runs them under the race detector.
CONCURRENT := $(addprefix tokgauge/,app/chat app/sched app/serve inference/worker hw)
# The race detector compiles SQLite anew, which is quick only without optimizing, and would wait a second as each process ends.
RACE_TEST = CGO_CFLAGS=-O0 GORACE=atexit_sleep_ms=0 $(GO_TEST) -race
# make lint vets everything; here it would first analyze every dependency, once with the race detector and once without.
GO_TEST := go test -tags $(TAGS) -vet=off
CURRENT_SERVER = $(abspath $(or $(PEER_LLAMA_CPP),build/tools/llama-cpp-peer/bin))/llama-server
# Not optimized, to save minutes.
CROSS_BUILD := CGO_ENABLED=0 go build -gcflags='all=-N -l -dwarf=false'

.PHONY: build run install uninstall package test test-tools test-race test-kernels test-vulkan test-images test-llama-cpp fuzz lint bench bench-peers soak load-test fit-runs gpu-check clean
.PHONY: package-deb package-windows package-arm package-macos test-windows bench-windows test-arm test-packages lint-scripts

# GPU=cuda, vulkan or off overrides the search for a GPU, until GPU=auto is given.
# The compiler's output shows only if it fails, as go-nvml's C code gives hundreds of lines of warnings.
build:
	@scripts/packages.sh $(if $(NO_WINDOW),no-window,build)
	@scripts/kernels.sh
	@scripts/gpu.sh choose $(GPU)
	@test -e bin/tokgauge || echo "Compiling TokGauge; the first time takes several minutes."
	@mkdir -p build; go build -tags $(PROGRAM_TAGS) -o bin/tokgauge . >build/go.log 2>&1 || { cat build/go.log; exit 1; }

run: build
	@if [ -z "$(NO_WINDOW)" ] && { [ "$$(uname -s)" != Linux ] || [ -n "$$DISPLAY" ]; }; then bin/tokgauge; else \
		echo "There is no window here, so here is one reply from the starter model in the terminal."; \
		bin/tokgauge pull >/dev/null && \
		bin/tokgauge chat $(STARTER) "Why is the sky blue? Answer briefly." --max-tokens 200 --no-save; fi

# PREFIX is ~/.local, or /usr/local for root. DESTDIR goes in front of it.
install: build
	@scripts/stage.sh build/stage $(PROGRAM_TAGS) bin/kernels
	@build/stage/install.sh

uninstall:
	@scripts/install.sh --uninstall

package: build
	@if [ "$$(uname -m)" = aarch64 ]; then scripts/cross-kernels.sh arm build/all-kernels; else scripts/kernels.sh all; fi
	@scripts/stage.sh build/$(PACKAGE) $(PROGRAM_TAGS) build/all-kernels
	tar -C build --owner=0 --group=0 -czf build/$(PACKAGE).tar.gz $(PACKAGE)

package-deb: package
	@scripts/packages.sh deb
	scripts/deb.sh build/$(PACKAGE) $(VERSION)

# These two are built on x86-64 Linux.
package-windows:
	@scripts/packages.sh windows
	scripts/windows/package.sh $(VERSION) $(TAGS)

package-arm:
	@scripts/packages.sh arm
	scripts/arm.sh package $(VERSION)

# This one needs a Mac.
package-macos: build
	scripts/macos.sh $(VERSION) $(TAGS)

test-tools: build
	@scripts/packages.sh test
	@scripts/tool.sh ollama
	@scripts/tool.sh llama-server
	@scripts/jinja2.sh
	@scripts/clients.sh

# The last tests build the program, which Go's test cache does not see: hence -count.
# Some of them need every core: hence -p.
test: test-tools
	$(GO_TEST) $(filter-out $(CONCURRENT),$(UNITS))
	$(RACE_TEST) $(CONCURRENT)
	$(GO_TEST) -count=1 -p 1 -timeout 20m $(PROGRAM_TESTS)

test-race: test-tools
	$(RACE_TEST) $(UNITS)

# Checks the kernels for AVX-512 and VNNI by emulation, so that this processor need not have them.
test-kernels: build
	@scripts/packages.sh bochs
	@scripts/tool.sh linux
	@scripts/kernels.sh all
	CI=true TEST_KERNELS=1 $(GO_TEST) -count=1 -timeout 1h -v -run ExactSums ./inference/llama

# Offloads to Mesa's software device. Its back end takes 10 minutes and 4 GB to build.
test-vulkan: build
	@scripts/packages.sh test-vulkan
	@scripts/tool.sh llama-server
	@scripts/gpu.sh vulkan
	CI=true TEST_VULKAN=1 go test -tags $(TAGS) -count=1 -timeout 20m -v -p 1 -run Vulkan ./internal/e2e ./inference/llamaserver ./app/internal/calibrate ./ui

# Installs from conda-forge, which downloads 200 MB. Then tries a current llama.cpp with real RPC servers:
# the release in the folder PEER_LLAMA_CPP, or else one that it compiles.
test-llama-cpp: build
	@scripts/packages.sh test
	@scripts/tool.sh ollama
	@scripts/peer.sh
	CI=true TEST_CONDA_FORGE=1 $(GO_TEST) -count=1 -timeout 20m -run CondaForge ./internal/e2e
	CI=true TEST_LLAMA_SERVER=$(CURRENT_SERVER) $(GO_TEST) -count=1 -timeout 20m ./inference/llamaserver
	CI=true TEST_LLAMA_SERVER=$(CURRENT_SERVER) $(GO_TEST) -count=1 -timeout 20m -run 'RPC|Conforms|AnEffort|LlamaServersOwn|ThreeEngines|FiftyKills' ./internal/e2e

# Shows pictures to the real SmolVLM-256M-Instruct, a download of 0.5 GB.
test-images: build
	@scripts/packages.sh test
	@scripts/tool.sh ollama
	@scripts/tool.sh llama-server
	@scripts/smolvlm.sh
	CI=true TEST_IMAGES=1 $(GO_TEST) -count=1 -timeout 20m -v -run SmolVLM ./internal/e2e

# Runs the zip and the installer under Wine. The window's picture goes to build/wine/window.png.
test-windows: build package-windows
	@scripts/packages.sh test-windows
	@scripts/windows/wine.sh
	CI=true TEST_WINDOWS=$(CURDIR)/build/tokgauge-$(VERSION)-windows-x86_64 $(GO_TEST) -count=1 -timeout 30m -v -run Wine ./internal/e2e

bench-windows: test-windows
	CI=true TEST_WINDOWS=$(CURDIR)/build/tokgauge-$(VERSION)-windows-x86_64 $(GO_TEST) -run '^$$' -bench Wine -benchtime 1x -timeout 1h ./internal/e2e

test-arm: package-arm
	scripts/arm.sh test $(VERSION)

test-packages: package-deb
	scripts/try-packages.sh build/$(PACKAGE).tar.gz build/tokgauge_$(VERSION)_$$(dpkg --print-architecture).deb

# FUZZTIME is for each parser. make test runs only their seeds.
fuzz:
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test -tags $(TAGS) -run '^$$' -fuzz "^$$name$$" -fuzzminimizetime 20x -fuzztime $(or $(FUZZTIME),30s) "$${file%/*}" || exit 1; done

# The Go code must also compile for macOS, where Fyne's widgets need cgo, and for Windows.
lint:
	@test -z "$$(gofmt -l .)" || { echo "Not gofmt-formatted:"; gofmt -l .; exit 1; }
	@scripts/packages.sh build
	go vet -tags $(TAGS) ./...
	go vet -tags nowindow .
	GOOS=darwin GOARCH=arm64 $(CROSS_BUILD) -o /dev/null .
	GOOS=windows GOARCH=amd64 $(CROSS_BUILD) . ./ui
	@scripts/tool.sh golangci-lint
	build/tools/golangci-lint/bin/golangci-lint run --build-tags $(TAGS) ./...
	scripts/apidiff.sh $(TAGS)

lint-scripts:
	@scripts/tool.sh actionlint
	PATH="$(CURDIR)/build/tools/actionlint/bin:$$PATH" sh -ec 'actionlint; shellcheck -x scripts/*.sh scripts/windows/*.sh'

bench: build
	@scripts/packages.sh test
	@scripts/tool.sh ollama
	@scripts/tool.sh llama-server
	go test -tags $(TAGS) -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h -p 1 ./ui ./internal/e2e

# PEERS picks some of the files by a pattern, such as starter, 1B-Q4 or qwen35.*AVX2.
# PEER_ROUNDS sets the rounds, PEER_NO_OLLAMA=1 leaves Ollama out, PEER_ALONE=1 both peers, and PEER_FILE adds a GGUF file.
# 18 GB stay in build/peers.
# PEER_LLAMA_CPP names a folder with a release of llama.cpp, which is then not compiled.
bench-peers: build
	@scripts/tool.sh ollama
	@scripts/peer.sh
	@! grep -qw avx512bw /proc/cpuinfo || scripts/kernels.sh avx2
	CI=true go test -tags $(TAGS) -run '^$$' -bench 'Peers/$(or $(PEERS),.)' -benchtime 1x -timeout 6h ./internal/e2e

# 10,000 requests to the server on each engine, with disconnects and killed engines.
soak: build
	@scripts/tool.sh llama-server
	CI=true go test -tags $(TAGS) -run '^$$' -bench Soak -benchtime 1x -timeout 1h ./internal/e2e

# Holds the server's figures to those of NVIDIA's AIPerf, which it installs from PyPI.
load-test: build
	@scripts/packages.sh test
	@scripts/clients.sh aiperf
	CI=true go test -tags $(TAGS) -run '^$$' -bench LoadTool -benchtime 1x ./internal/e2e

# Fits the predictions for listed hardware to the published runs in the file RUNS, and scores them.
fit-runs:
	go run ./app/internal/rated/fitruns -out app/internal/rated/constants.json $(RUNS)

gpu-check: build
	bin/tokgauge check $(CHECK)

clean:
	rm -rf bin build

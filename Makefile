# no_animations steadies the caret, whose blinking would take CPU from the model.
TAGS := no_animations
STARTER := SmolLM2-135M-Instruct

.PHONY: build run test test-vulkan lint bench bench-peers gpu-check clean

# GPU=cuda, vulkan or off overrides the search for a GPU, until GPU=auto is given.
build:
	@scripts/packages.sh build
	@scripts/kernels.sh
	@scripts/gpu.sh choose $(GPU)
	@test -e bin/tokgauge || echo "Compiling TokGauge; the first time takes several minutes."
	go build -tags $(TAGS) -o bin/tokgauge .

run: build
	@if [ "$$(uname -s)" != Linux ] || [ -n "$$DISPLAY" ]; then bin/tokgauge; else \
		echo "There is no display, so here is one reply from the starter model in the terminal."; \
		bin/tokgauge pull >/dev/null && \
		bin/tokgauge chat $(STARTER) "Why is the sky blue? Answer briefly." --max-tokens 200 --no-save; fi

# The tests build the program, which Go's test cache does not see: hence -count.
test: build
	@scripts/packages.sh test
	@scripts/tool.sh ollama
	@scripts/tool.sh llama-server
	@scripts/jinja2.sh
	go test -tags $(TAGS) -count=1 -timeout 20m ./...

# Offloads to Mesa's software device. Its back end takes 10 minutes and 4 GB to build.
test-vulkan: build
	@scripts/packages.sh test-vulkan
	@scripts/gpu.sh vulkan
	CI=true TEST_VULKAN=1 go test -tags $(TAGS) -count=1 -timeout 20m -v -run Vulkan ./internal/e2e

lint:
	@scripts/packages.sh build
	@test -z "$$(gofmt -l .)" || { echo "Not gofmt-formatted:"; gofmt -l .; exit 1; }
	go vet -tags $(TAGS) ./...
	@scripts/tool.sh golangci-lint
	build/tools/golangci-lint/bin/golangci-lint run --build-tags $(TAGS) ./...

bench: build
	@scripts/packages.sh test
	@scripts/tool.sh ollama
	@scripts/tool.sh llama-server
	go test -tags $(TAGS) -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./internal/e2e

# PEERS picks some of the files by a pattern, such as starter or 1B-Q4.
bench-peers: build
	@scripts/tool.sh ollama
	@scripts/peer.sh
	CI=true go test -tags $(TAGS) -run '^$$' -bench 'Peers/$(or $(PEERS),.)' -benchtime 1x -timeout 2h ./internal/e2e

gpu-check: build
	go run ./internal/gpucheck $(CHECK)

clean:
	rm -rf bin build

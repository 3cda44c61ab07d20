// Package llamaserver runs a GGUF file on the user's own llama-server, which it
// starts on loopback and stops. That may know architectures that the bundled
// engine does not.
package llamaserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/inference/internal/enginelog"
	"tokgauge/inference/openai"
)

// Backend is one file on one llama-server process.
type Backend struct {
	executable, path string

	process *os.Process // nil while unloaded
	exited  chan struct{}
	client  *openai.Backend
	options inference.LoadOptions
	loaded  inference.Loaded
}

// Open returns a back end for a GGUF file. Nothing starts until Load.
func Open(executable, path string) *Backend { return &Backend{executable: executable, path: path} }

func (b *Backend) running() bool {
	select {
	case <-b.exited:
		return false
	default:
		return b.process != nil
	}
}

// Load starts the server and waits until it answers.
func (b *Backend) Load(ctx context.Context, options inference.LoadOptions, progress func(float64)) (inference.Loaded, error) {
	if b.running() && options == b.options {
		return b.loaded, nil
	}
	_ = b.Unload() // never fails
	header, err := gguf.Read(b.path)
	if err != nil {
		return inference.Loaded{}, err
	}
	began := time.Now()
	server, err := b.start(ctx, options)
	if err != nil {
		_ = b.Unload()
		return inference.Loaded{}, err
	}
	took := time.Since(began)
	b.client = server.Open(filepath.Base(b.path))
	served, _ := b.client.Load(ctx, inference.LoadOptions{}, progress) // fails only when ctx ends
	b.options = options
	b.loaded = inference.Loaded{
		Engine: "llama-server", Threads: options.Threads, ContextTokens: served.ContextTokens,
		Footprint: &header.Footprint, Placement: b.placement(ctx), PID: b.process.Pid,
	}
	loaded := b.loaded
	loaded.Took = took
	return loaded, ctx.Err()
}

func (b *Backend) start(ctx context.Context, options inference.LoadOptions) (*openai.Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	_ = listener.Close() // it only found a free port

	users := max(options.Users, 1)
	key, log := rand.Text(), &enginelog.Tail{} // the key keeps other users and web pages out
	command := exec.Command(b.executable, "--model", b.path, "--host", address.Hostname(), "--port", address.Port(), "--jinja", "--parallel", strconv.Itoa(users),
		"--ctx-size", strconv.Itoa(users*cmp.Or(options.ContextTokens, inference.DefaultContextTokens)), "--threads", strconv.Itoa(cmp.Or(options.Threads, -1)))
	if options.CPUOnly {
		command.Args = append(command.Args, "--device", "none", "--n-gpu-layers", "0")
	} else if options.GPULayers > 0 {
		command.Args = append(command.Args, "--n-gpu-layers", strconv.Itoa(options.GPULayers))
	}
	command.Env = append(os.Environ(), "LLAMA_API_KEY="+key)
	command.Stdout, command.Stderr, command.SysProcAttr, command.WaitDelay = log, log, endWithParent(), time.Second
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		runtime.LockOSThread() // Linux ends the child when the thread that started it ends
		err := command.Start()
		if started <- err; err == nil {
			_ = command.Wait() // the log tells more than the status
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("the llama-server %s could not be started (%w); install it, or set its path in Settings", b.executable, errors.Unwrap(err))
	}
	b.process, b.exited = command.Process, exited

	for server := openai.At(address, key); ; {
		if _, err := server.Models(ctx); err == nil { // it answers 503 while loading
			return server, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-exited:
			return nil, fmt.Errorf("your llama-server could not load %s (%s); update it, or run the model through a recent Ollama",
				filepath.Base(b.path), cmp.Or(log.Cause(), command.ProcessState.String()))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

var deviceWithMemory = regexp.MustCompile(`\([1-9]\d* MiB`)

// placement is known only for a server that uses no GPU: one that does use one
// does not say where it put the model.
func (b *Backend) placement(ctx context.Context) *inference.Placement {
	if b.options.CPUOnly {
		return &inference.Placement{}
	}
	devices, err := exec.CommandContext(ctx, b.executable, "--list-devices").Output()
	if err != nil || deviceWithMemory.Match(devices) {
		return nil
	}
	return &inference.Placement{}
}

// Generate streams a reply.
func (b *Backend) Generate(ctx context.Context, request inference.Request, observer inference.Observer) (inference.Timing, error) {
	return b.client.Generate(ctx, request, observer)
}

// Identify implements inference.Identifier, once the model is loaded.
func (b *Backend) Identify(ctx context.Context) inference.Identity {
	if b.client == nil {
		return inference.Identity{}
	}
	return b.client.Identify(ctx)
}

// Connect implements inference.Connector.
func (b *Backend) Connect() inference.Backend { return b.client.Connect() }

// Unload stops the server and waits until its memory is free.
func (b *Backend) Unload() error {
	if b.process != nil {
		_ = b.process.Kill() // fails only if it has exited already
		<-b.exited
		b.process = nil
	}
	return nil
}

// Close stops the server when the program ends.
func (b *Backend) Close() error { return b.Unload() }

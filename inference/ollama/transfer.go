package ollama

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"github.com/ollama/ollama/api"

	"tokgauge/inference/internal/stall"
)

// Progress is told the bytes done of the current part. total is 0 between parts.
type Progress func(done, total int64)

// Pull has the server download a model from its registry.
func (s *Server) Pull(ctx context.Context, model string, progress Progress) error {
	request := &api.PullRequest{Model: model, Insecure: strings.HasPrefix(model, "http://")}
	return s.transfer(ctx, model, progress, func(ctx context.Context, watch func(api.ProgressResponse) error) error {
		return s.client.Pull(ctx, request, watch)
	})
}

// Import copies a GGUF file into the server under a name.
func (s *Server) Import(ctx context.Context, path, model string, progress Progress) error {
	if _, err := s.Models(ctx); err != nil { // before the long read
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// The file is read twice: for its digest, and to send it.
	reading := &watchedReader{ctx: ctx, file: file, report: func(done int64) { progress(done, 2*info.Size()) }}
	hash := sha256.New()
	if _, err := io.Copy(hash, reading); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	digest := fmt.Sprintf("sha256:%x", hash.Sum(nil))
	if err := s.client.CreateBlob(ctx, digest, reading); err != nil {
		return s.explain(err, "")
	}
	request := &api.CreateRequest{Model: model, Files: map[string]string{"model.gguf": digest}}
	return s.transfer(ctx, model, progress, func(ctx context.Context, watch func(api.ProgressResponse) error) error {
		return s.client.Create(ctx, request, watch)
	})
}

// transfer requires the closing "success", as the client takes a cut stream for a whole one.
func (s *Server) transfer(ctx context.Context, model string, progress Progress, run func(ctx context.Context, watch func(api.ProgressResponse) error) error) error {
	var status string
	var updates atomic.Int64
	watched, stop := stall.Watch(ctx, s.title(), updates.Load)
	defer stop()
	err := run(watched, func(update api.ProgressResponse) error {
		// Only a pull's parts come with regular updates; verifying and importing are silent.
		if status = update.Status; update.Completed < update.Total {
			updates.Add(1)
		} else {
			updates.Store(0)
		}
		progress(update.Completed, update.Total)
		return nil
	})
	switch {
	case stall.Is(context.Cause(watched)):
		return context.Cause(watched)
	case err != nil && strings.Contains(err.Error(), "file does not exist"):
		return fmt.Errorf("there is no model %q in Ollama's library; check its name", model)
	case err != nil:
		return s.explain(err, "")
	case status != "success":
		return cmp.Or(ctx.Err(), errors.New("the connection to Ollama ended early; check that it is still running, then try again"))
	}
	return nil
}

type watchedReader struct {
	ctx    context.Context
	file   io.Reader
	done   int64
	report func(done int64)
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	r.done += int64(n)
	r.report(r.done)
	return n, cmp.Or(r.ctx.Err(), err)
}

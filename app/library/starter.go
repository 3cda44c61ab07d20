package library

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"tokgauge/app/internal/convert"
	"tokgauge/app/internal/hub"
	"tokgauge/app/job"
	"tokgauge/internal/units"
)

// The starter is small enough for any machine, and is made from its
// publisher's own weights.
const (
	StarterName = "SmolLM2-135M-Instruct"
	StarterRepo = "HuggingFaceTB/" + StarterName
	// StarterBytes is the size of the download, rounded.
	StarterBytes = 271 * units.MB

	starterPreTokenizer = "smollm"
)

var starterFiles = []string{"config.json", "generation_config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"}

func isStarter(typed string) bool {
	name := strings.TrimSuffix(strings.ToLower(typed), ":f16")
	return strings.EqualFold(name, StarterRepo) || strings.EqualFold(name, StarterName)
}

// Starter describes the starter model's file; it has a Problem until pulled.
func (l *Library) Starter() Model {
	model, _ := describeFile(filepath.Join(l.folder, StarterName+"-F16.gguf"))
	return model
}

// Pull downloads a repository and converts it. So far that works for the
// starter only. A cancelled download resumes on the next call.
func (l *Library) Pull(repo string) *job.Job {
	return job.Start(func(ctx context.Context, report func(job.Progress)) error {
		if !isStarter(strings.TrimSpace(repo)) {
			return fmt.Errorf("only the starter model, %s, can be pulled; for %s download a GGUF file and give its path", StarterRepo, repo)
		}
		err := l.pullStarter(ctx, report)
		if errors.Is(err, syscall.ENOSPC) {
			return fmt.Errorf("the disk is full; the starter model needs %s in %s while it is converted", units.Size(3*StarterBytes), l.folder)
		}
		return err
	})
}

func (l *Library) pullStarter(ctx context.Context, report func(job.Progress)) error {
	if l.Starter().Problem == "" {
		return nil
	}
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return fmt.Errorf("the models folder cannot be made (%w); set TOKGAUGE_HOME to a writable folder", err)
	}
	report(job.Progress{Stage: "Waiting for another download"})
	lock := flock.New(filepath.Join(l.folder, ".download.lock"))
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	starter := l.Starter()
	if starter.Problem == "" { // the other download was this one
		return nil
	}

	scratch := filepath.Join(l.folder, ".download")
	source, err := download(ctx, scratch, report)
	if err != nil {
		return err
	}
	report(job.Progress{Stage: "Converting to GGUF"})
	converted := filepath.Join(source, "converted.part")
	if err := convert.ToGGUF(ctx, source, starterPreTokenizer, converted); ctx.Err() != nil || errors.Is(err, syscall.ENOSPC) {
		return errors.Join(ctx.Err(), err)
	} else if err != nil {
		_ = os.RemoveAll(scratch) // so that the next try does not reuse a bad file
		return fmt.Errorf("the starter model could not be converted (%w); try again", err)
	}
	if err := os.Rename(converted, starter.Ref); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}

// download fetches the starter's files into a folder below scratch, named for
// their commit so that parts of two versions never mix.
func download(ctx context.Context, scratch string, report func(job.Progress)) (folder string, err error) {
	report(job.Progress{Stage: "Contacting the model hub"})
	client, err := hub.FromEnvironment()
	if err != nil {
		return "", err
	}
	files, err := client.Describe(ctx, StarterRepo, starterFiles)
	if err != nil {
		return "", err
	}
	folder = filepath.Join(scratch, fmt.Sprintf("%.40x", files[0].Revision))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	var done, total int64
	for _, file := range files {
		total += max(file.Size, 0)
	}
	for _, file := range files {
		err := client.Download(ctx, file, filepath.Join(folder, file.Path), func(held int64) {
			report(job.Progress{Stage: "Downloading", Done: done + held, Total: total, InBytes: true})
		})
		if err != nil {
			return "", err
		}
		done += max(file.Size, 0)
	}
	return folder, nil
}

package library

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tokgauge/app/internal/convert"
	"tokgauge/app/internal/hub"
	"tokgauge/app/job"
	"tokgauge/app/sched"
	"tokgauge/inference/gguf"
	"tokgauge/internal/fetch"
)

// Download fetches an offer into the library, unless it is there. A download
// that was cancelled or broke off resumes. Any quants are then made from it.
func (l *Library) Download(offer Offer, quants ...gguf.Quant) *Task {
	return l.start(sched.Download, offer.Name, func(w work) ([]Model, error) { return w.downloadAndQuantize(offer, quants) })
}

func (w work) downloadAndQuantize(offer Offer, quants []gguf.Quant) ([]Model, error) {
	model, err := w.download(offer)
	if err != nil {
		return nil, err
	}
	made, err := w.quantizeAll(model, quants, "")
	return append([]Model{model}, made...), err
}

func (w work) download(offer Offer) (Model, error) {
	target := w.target(offer)
	scratch, release, err := w.claim(target)
	if err != nil {
		return Model{}, err
	}
	defer release()
	existing, absent := w.describeFile(target)
	if absent == nil && offer.Converts && !w.originOf(target).isQuantized() {
		return existing, nil // with no request, so that the starter works offline
	}
	remote, err := w.lookUp(offer)
	if err != nil {
		return Model{}, err
	}
	if absent == nil {
		if from := w.originOf(target); from == downloadedAs(remote.version) || from == "" && existing.SizeBytes == remote.bytes {
			return existing, nil
		}
		return Model{}, fmt.Errorf("the library has another version of this file, or one quantized here, at %s; delete it, then download again", target)
	}
	// The folder is named for the contents, so that parts of two versions never mix.
	folder := filepath.Join(scratch, remote.version)
	if err := w.fetch(remote, folder, offer.Converts); err != nil {
		return Model{}, err
	}
	if offer.Converts {
		err = w.convert(folder, scratch, target, downloadedAs(remote.version))
	} else {
		err = w.install(filepath.Join(folder, path.Base(offer.paths[0])), target, downloadedAs(remote.version))
	}
	if err != nil && (w.ctx.Err() != nil || isOfTheSystem(err)) {
		return Model{}, err // the download is sound, and is kept for the next try
	}
	if err != nil {
		err = errors.Join(err, os.RemoveAll(folder))
		_ = os.Remove(scratch) // unless it holds the parts of an earlier answer
		return Model{}, err
	}
	if err := os.RemoveAll(scratch); err != nil {
		return Model{}, err
	}
	return w.describeFile(target)
}

// isOfTheSystem tells a full disk, or too few open files, from a fault in the files themselves.
func isOfTheSystem(err error) bool {
	_, isRefusal := errors.AsType[syscall.Errno](err)
	return isRefusal || errors.Is(err, gguf.ErrUnreadable)
}

// remoteFiles are an offer's files as the hub has them now.
type remoteFiles struct {
	client  *hub.Client
	files   []hub.File
	bytes   int64
	version string
}

func (w work) lookUp(offer Offer) (remote remoteFiles, err error) {
	w.report(job.Progress{Stage: "Contacting the model hub"})
	if remote.client, err = w.hub(w.ctx); err != nil {
		return remote, err
	}
	remote.client.OnWait(func(wait time.Duration) {
		w.report(job.Progress{Stage: fmt.Sprintf("Waiting %s, as the model hub asks", wait)})
	})
	remote.files, err = remote.client.Describe(w.ctx, offer.Repo, offer.revision, offer.paths)
	for _, file := range remote.files {
		remote.bytes += max(file.Size, 0)
		remote.version = shortHash(remote.version + cmp.Or(file.SHA256, file.Revision))
	}
	return remote, err
}

func (w work) fetch(remote remoteFiles, folder string, converts bool) error {
	// Another version's parts are of no use. But without a hash this may be the same version, described by a hub in trouble.
	isHashed := slices.ContainsFunc(remote.files, func(file hub.File) bool { return file.SHA256 != "" })
	if _, err := os.Stat(folder); err != nil && isHashed {
		_ = os.RemoveAll(filepath.Dir(folder)) // at worst they go with the scratch folder
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	needed := remote.bytes - bytesIn(folder, func(string) bool { return true })
	if converts {
		needed += 2 * remote.bytes
	}
	if err := needSpace(w.Folder(), needed); err != nil {
		return err
	}
	var done int64
	for _, file := range remote.files {
		err := remote.client.Download(w.ctx, file, filepath.Join(folder, path.Base(file.Path)), func(p fetch.Progress) {
			stage := "Downloading"
			if p.Checking {
				stage = "Checking the download"
			}
			w.report(job.Progress{Stage: stage, Done: done + p.Bytes, Total: remote.bytes, InBytes: true})
		})
		if err != nil {
			return err
		}
		done += max(file.Size, 0)
	}
	return nil
}

func bytesIn(folder string, counts func(name string) bool) (total int64) {
	entries, _ := os.ReadDir(folder) // an unreadable folder holds nothing
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil && counts(entry.Name()) {
			total += info.Size()
		}
	}
	return total
}

// install moves a model into place if its header is sound. The first shard goes
// last, as a model counts as present by that.
func (l *Library) install(source, target string, from origin) error {
	if _, err := gguf.Read(source); err != nil {
		return err
	}
	if err := l.noteOrigin(source, target, from); err != nil {
		return err
	}
	targets := gguf.Shards(target)
	for i, shard := range slices.Backward(gguf.Shards(source)) {
		if err := os.Rename(shard, targets[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w work) convert(folder, scratch, target string, from origin) error {
	w.report(job.Progress{Stage: "Converting to GGUF"})
	converted := filepath.Join(scratch, filepath.Base(target))
	defer os.Remove(converted)
	if err := convert.ToGGUF(w.ctx, folder, converted); err != nil {
		return err
	}
	return w.install(converted, target, from)
}

// Convert makes an F16 file in the library from a folder of safetensors.
func (l *Library) Convert(folder string) *Task {
	name := filepath.Base(folder)
	// In the Hugging Face cache it is models--OWNER--NAME/snapshots/COMMIT.
	if cached := strings.Split(filepath.Base(filepath.Dir(filepath.Dir(folder))), "--"); len(cached) == 3 && cached[0] == "models" {
		name = cached[2]
	}
	target := filepath.Join(l.Folder(), strings.TrimLeft(name, ".")+"-F16.gguf")
	return l.start(sched.Conversion, name, func(w work) ([]Model, error) {
		scratch, release, err := w.claim(target)
		if err != nil {
			return nil, err
		}
		defer release()
		defer func() { _ = os.RemoveAll(scratch) }() // it is empty by then
		weights := bytesIn(folder, isWeights)
		if weights == 0 {
			return nil, fmt.Errorf("the folder %s has no safetensors files; to list its GGUF files, add it as a folder", folder)
		}
		if _, err := os.Stat(target); err == nil {
			return nil, fmt.Errorf("the library already has %s; delete it or rename the folder, then convert again", filepath.Base(target))
		}
		if err := cmp.Or(needSpace(w.Folder(), 2*weights), os.MkdirAll(scratch, 0o700)); err != nil {
			return nil, err
		}
		if err := w.convert(folder, scratch, target, ""); err != nil {
			return nil, err
		}
		return one(w.describeFile(target))
	})
}

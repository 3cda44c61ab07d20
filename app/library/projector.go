package library

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"tokgauge/app/job"
	"tokgauge/app/sched"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
)

// Projector is the file that lets a model see images.
type Projector struct {
	// Path is empty until it has been downloaded.
	Path      string
	SizeBytes int64

	offer  Offer
	target string
}

// FindProjector looks beside a model's file, and then in the repository that it
// was downloaded from. It returns inference.ErrCannotSee if neither has one.
func (l *Library) FindProjector(ctx context.Context, model Model) (Projector, error) {
	if found := l.projectorBeside(model); found != "" {
		return Projector{Path: found}, nil
	}
	repo := l.repositoryOf(model)
	if repo == "" || !l.owns(model.Path) {
		return Projector{}, inference.ErrCannotSee
	}
	offers, err := l.ggufOffersOf(ctx, repo)
	if err != nil {
		return Projector{}, fmt.Errorf("the model needs a projector to see images, and the model hub could not be asked for one: %w", err)
	}
	var families []string
	var projectors []Offer
	for _, offer := range offers {
		if projectorName.MatchString(offer.Name) {
			projectors = append(projectors, offer)
		} else if !offer.looksLikeCompanion() && !offer.looksLikeDrafter() {
			families = append(families, offer.family())
		}
	}
	projectors = slices.DeleteFunc(projectors, func(offer Offer) bool { return !belongsTo(model, offer.Name, families) })
	if len(projectors) == 0 {
		return Projector{}, inference.ErrCannotSee
	}
	best := slices.MinFunc(projectors, func(a, b Offer) int { return compareProjectors(a.Name, b.Name) })
	return Projector{SizeBytes: best.SizeBytes, offer: best, target: filepath.Join(projectorFolder(model), path.Base(best.paths[0]))}, nil
}

func (l *Library) ggufOffersOf(ctx context.Context, repo string) ([]Offer, error) {
	client, err := l.hub(ctx)
	if err != nil {
		return nil, err
	}
	files, err := client.List(ctx, repo, "main")
	return ggufOffers(files), err
}

// projectorFolder is the model's own, unless that is named for a quantization, as a large model's shards are kept.
func projectorFolder(model Model) string {
	folder := filepath.Dir(model.Path)
	if _, quant := gguf.SplitName(filepath.Base(folder)); quant != "" && gguf.SameQuant(quant, filepath.Base(folder)) {
		return filepath.Dir(folder)
	}
	return folder
}

// projectorBeside is empty if there is none.
func (l *Library) projectorBeside(model Model) string {
	folders := slices.Compact([]string{filepath.Dir(model.Path), projectorFolder(model)})
	var families, projectors []string
	for _, file := range ggufFilesIn(folders) {
		if facts := l.headers.read(file); facts.NotChat {
			projectors = append(projectors, file)
		} else {
			family, _ := gguf.SplitName(gguf.Stem(filepath.Base(file)))
			families = append(families, family)
		}
	}
	projectors = slices.DeleteFunc(projectors, func(file string) bool {
		name, sees := gguf.VisionProjector(file)
		return !sees || !belongsTo(model, filepath.Base(file)+" "+name, families)
	})
	if len(projectors) == 0 {
		return ""
	}
	return slices.MinFunc(projectors, compareProjectors)
}

func ggufFilesIn(folders []string) (files []string) {
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // loading the model says what is wrong
		for _, entry := range entries {
			if gguf.HasExtension(entry.Name()) && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return files
}

// belongsTo holds for a projector that bears the model's name. Many are only called
// mmproj-F16, and such a one is the model's if no other family of models lies with it.
func belongsTo(model Model, projectorNames string, families []string) bool {
	own := plainName(model.Family())
	isAlone := !slices.ContainsFunc(families, func(family string) bool { return plainName(family) != own })
	return isAlone || own != "" && strings.Contains(plainName(projectorNames), own)
}

// plainName keeps only letters and digits, as headers write "Gemma 3 4b It" for gemma-3-4b-it.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// compareProjectors puts first the precision that loses nothing and runs on every device.
func compareProjectors(a, b string) int {
	rank := func(file string) int {
		name := strings.ToLower(filepath.Base(file))
		for i, precision := range []string{"bf16", "q8_0", "f32"} {
			if strings.Contains(name, precision) {
				return 1 + i
			}
		}
		if strings.Contains(name, "f16") {
			return 0
		}
		return 4
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// FetchProjector returns a projector's path, and downloads it if need be.
func (l *Library) FetchProjector(ctx context.Context, projector Projector, report func(job.Progress)) (string, error) {
	if projector.Path != "" {
		return projector.Path, nil
	}
	lease, err := l.scheduler.Begin(ctx, sched.Download, report)
	if err != nil {
		return "", err
	}
	defer lease.Release()
	w := work{l, ctx, func(progress job.Progress) {
		if progress.Stage == "Downloading" {
			progress.Stage = "Downloading the projector that lets the model see"
		}
		report(progress)
	}}
	return projector.target, w.downloadProjector(projector.offer, projector.target)
}

func (w work) downloadProjector(offer Offer, target string) error {
	scratch, release, err := w.claim(target)
	if err != nil {
		return err
	}
	defer release()
	if _, sees := gguf.VisionProjector(target); sees { // another program was first
		return nil
	}
	remote, err := w.lookUp(offer)
	if err != nil {
		return err
	}
	folder := filepath.Join(scratch, remote.version)
	if err := w.fetch(remote, folder, false); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // nothing in it is of use by then
	file := filepath.Join(folder, filepath.Base(target))
	if _, sees := gguf.VisionProjector(file); !sees { // it may be one for sound
		return inference.ErrCannotSee
	}
	return os.Rename(file, target)
}

// deleteSpareProjector removes one that no model in its folder needs any more.
func (l *Library) deleteSpareProjector(root *os.Root, projector string) {
	folder := filepath.Dir(projector)
	folders := []string{folder}
	entries, _ := os.ReadDir(folder) // then it cannot be changed either
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(folder, entry.Name()))
		}
	}
	inUse := slices.ContainsFunc(ggufFilesIn(folders), func(file string) bool { return !l.headers.read(file).NotChat })
	if relative, err := filepath.Rel(l.folder, projector); err == nil && !inUse {
		_ = root.Remove(relative) // at worst it stays
	}
}

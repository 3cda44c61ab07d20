// Package library knows which models there are, and how to run each.
package library

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/inference/ollama"
	"tokgauge/inference/worker"
	"tokgauge/internal/units"
)

const ollamaPrefix = "ollama:"

// Model is a model that can be picked.
type Model struct {
	// Ref is what a chat stores: an absolute GGUF path, or "ollama:NAME".
	Ref       string
	Quant     string
	SizeBytes int64
	Cloud     bool
	// Problem says why the file cannot run, if its header shows that.
	Problem string
}

// OnOllama reports whether an Ollama server runs the model.
func (m Model) OnOllama() bool { return strings.HasPrefix(m.Ref, ollamaPrefix) }

// Name is what the command line accepts for the model.
func (m Model) Name() string {
	if m.OnOllama() {
		return m.Ref
	}
	name := filepath.Base(m.Ref)
	if isGGUFName(name) {
		name = name[:len(name)-len(".gguf")]
	}
	return name
}

// family is the name without a quantization at its end.
func (m Model) family() string {
	name := strings.TrimPrefix(m.Name(), ollamaPrefix)
	if cut := len(name) - len(m.Quant); m.Quant != "" && cut > 1 && strings.EqualFold(name[cut:], m.Quant) && strings.ContainsAny(name[cut-1:cut], "-_. ") {
		return name[:cut-1]
	}
	return name
}

// Label describes the model in a picker: "SmolLM2-135M-Instruct · F16 · 271 MB".
func (m Model) Label() string {
	parts := []string{m.family()}
	if m.Quant != "" {
		parts = append(parts, m.Quant)
	}
	switch {
	case m.Cloud:
		parts = append(parts, "cloud: prompts leave this machine")
	case m.Problem != "":
		parts = append(parts, "cannot be read")
	case m.SizeBytes > 0:
		parts = append(parts, units.Size(m.SizeBytes))
	}
	return strings.Join(parts, " · ")
}

// Library is the models folder, the files that the user has opened, and Ollama.
type Library struct {
	folder   string
	settings *store.Store
	bundled  worker.Host
	ollama   *ollama.Server
}

// New returns the library whose own models are in folder.
func New(folder string, settings *store.Store, bundled worker.Host) *Library {
	return &Library{folder: folder, settings: settings, bundled: bundled, ollama: ollama.FromEnvironment()}
}

// Files lists the GGUF models of the library, and of any further folders.
func (l *Library) Files(folders ...string) []Model {
	var paths []string
	for _, folder := range append([]string{l.folder}, folders...) {
		entries, _ := os.ReadDir(folder) // our own folder appears with the first download
		for _, entry := range entries {
			if isGGUFName(entry.Name()) && !entry.IsDir() {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	for _, path := range store.OpenedFiles.Get(l.settings) {
		if _, err := os.Stat(path); err == nil { // it may be on a disk that is unplugged
			paths = append(paths, path)
		}
	}
	var models []Model
	for _, path := range paths {
		first := gguf.Shards(path)[0]
		if !slices.ContainsFunc(models, func(m Model) bool { return m.Ref == first }) {
			model, _ := describeFile(first) // the error is its Problem
			models = append(models, model)
		}
	}
	return models
}

func isGGUFName(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gguf") }

func describeFile(path string) (Model, error) {
	header, err := gguf.Read(path)
	if err != nil {
		return Model{Ref: path, Problem: err.Error()}, err
	}
	return Model{Ref: header.Path, Quant: header.Quant, SizeBytes: header.FileBytes}, nil
}

// OllamaModels lists the models of the Ollama server. It fails if none runs.
func (l *Library) OllamaModels(ctx context.Context) ([]Model, error) {
	listed, err := l.ollama.Models(ctx)
	var models []Model
	for _, m := range listed {
		models = append(models, Model{Ref: ollamaPrefix + m.Name, Quant: m.Quant, SizeBytes: m.SizeBytes, Cloud: m.Cloud})
	}
	return models, err
}

// AddFile checks a GGUF file and remembers it where it lies.
func (l *Library) AddFile(path string) (Model, error) {
	model, err := describeFile(path)
	if err != nil {
		return Model{}, err
	}
	if opened := store.OpenedFiles.Get(l.settings); !slices.Contains(opened, model.Ref) {
		err = store.OpenedFiles.Set(l.settings, append(opened, model.Ref))
	}
	return model, err
}

// Open returns the back end for a model's Ref, and the model's name.
func (l *Library) Open(ref string) (backend inference.Backend, name string) {
	name = Model{Ref: ref}.Name()
	if onServer, ok := strings.CutPrefix(ref, ollamaPrefix); ok {
		return l.ollama.Open(onServer), name
	}
	return l.bundled.Open(ref), name
}

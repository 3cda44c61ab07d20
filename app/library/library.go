// Package library knows which models there are and how to run each, and makes
// more by downloading, converting and quantizing. It never changes a file
// outside its own folder.
package library

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/inference/llamaserver"
	"tokgauge/inference/ollama"
	"tokgauge/inference/worker"
)

// Library is all the models within reach. It is safe for concurrent use.
type Library struct {
	folder   string
	settings *store.Store
	bundled  worker.Host
	ollama   *ollama.Server
	headers  *headerCache

	mu    sync.Mutex
	tasks []*Task
}

// New returns the library whose own models are in folder.
func New(folder string, settings *store.Store, bundled worker.Host) *Library {
	return &Library{
		folder: folder, settings: settings, bundled: bundled, ollama: ollama.FromEnvironment(),
		headers: &headerCache{path: filepath.Join(folder, ".headers.json")},
	}
}

// OllamaModels lists the models of the Ollama at OLLAMA_HOST. It fails if none runs.
func (l *Library) OllamaModels(ctx context.Context) ([]Model, error) {
	listed, err := l.ollama.Models(ctx)
	var models []Model
	for _, m := range listed {
		model := Model{Ref: ollamaPrefix + m.Name, Where: "Ollama", Quant: m.Quant, SizeBytes: m.SizeBytes, Cloud: m.Cloud}
		if m.Cloud {
			model.Note = "A cloud model: prompts leave this machine."
		}
		models = append(models, model)
	}
	return models, err
}

// AddFile checks a GGUF file and remembers it where it lies.
func (l *Library) AddFile(path string) (Model, error) {
	model, err := l.describeFile(path)
	if err != nil {
		return Model{}, err
	}
	return model, l.remember(store.OpenedFiles, model.Ref)
}

// AddFolder remembers a folder to look for models in, and returns its full path.
func (l *Library) AddFolder(typed string) (string, error) {
	folder, err := CheckFolder(typed)
	if err != nil {
		return "", err
	}
	return folder, l.remember(store.Folders, folder)
}

// CheckFolder returns the full path of a folder that can be listed.
func CheckFolder(typed string) (string, error) {
	folder := ExpandPath(typed)
	if _, err := os.ReadDir(folder); err != nil {
		return "", fmt.Errorf("the folder %s cannot be listed; check the path and its permissions", folder)
	}
	return folder, nil
}

// Forget stops listing an opened file or an added folder. It stays on disk.
func (l *Library) Forget(typed string) error {
	path := ExpandPath(typed)
	for _, list := range []store.Setting[[]string]{store.OpenedFiles, store.Folders} {
		if slices.Contains(list.Get(l.settings), path) {
			return list.Update(l.settings, func(paths []string) []string {
				return slices.DeleteFunc(paths, func(p string) bool { return p == path })
			})
		}
	}
	return fmt.Errorf("the path %s was never added; see \"tokgauge models\" for where each model lives", path)
}

func (l *Library) remember(list store.Setting[[]string], path string) error {
	return list.Update(l.settings, func(paths []string) []string {
		if slices.Contains(paths, path) {
			return paths
		}
		return append(paths, path)
	})
}

func (l *Library) owns(path string) bool {
	relative, err := filepath.Rel(l.folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// Delete removes a model's files from the library's own folder.
func (l *Library) Delete(model Model) error {
	// A link inside the folder may lead to another program's, and a Root does not follow it out.
	root, err := os.OpenRoot(l.folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // nothing was written through it
	for _, shard := range gguf.Shards(model.Path) {
		relative, _ := filepath.Rel(l.folder, shard) // an empty name is refused below
		if err := root.Remove(relative); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("the file %s was not deleted (%w); TokGauge deletes only in its own folder", shard, errors.Unwrap(err))
		}
	}
	return nil
}

// LlamaServer returns the user's llama-server: the one in the settings, or else
// the one on the PATH, or "".
func (l *Library) LlamaServer() string {
	if path := store.LlamaServer.Get(l.settings); path != "" {
		return path
	}
	path, _ := exec.LookPath("llama-server") // empty if there is none
	return path
}

// SetLlamaServer stores the program's path. Empty goes back to the PATH.
func (l *Library) SetLlamaServer(typed string) error {
	path := strings.TrimSpace(typed)
	if path != "" {
		path = ExpandPath(path)
		if _, err := exec.LookPath(path); err != nil {
			return fmt.Errorf("there is no program at %s; give the path of the llama-server file itself", path)
		}
	}
	return store.LlamaServer.Set(l.settings, path)
}

// Describe returns what is known of the model with a Ref, without asking any server.
func (l *Library) Describe(ref string) Model {
	if model := (Model{Ref: ref}); model.OnServer() {
		return model
	}
	model, _, forced := l.fileOf(ref)
	if forced {
		return model.OnLlamaServer()
	}
	return model
}

// fileOf describes the file that a Ref names. forced is set if that asks for llama-server.
func (l *Library) fileOf(ref string) (model Model, path string, forced bool) {
	path, forced = strings.CutPrefix(ref, llamaServerPrefix)
	model, _ = l.describeFile(path) // its Problem says what is wrong, and so does loading it
	return model, path, forced
}

// OllamaIsLocal reports whether the Ollama at OLLAMA_HOST is on this machine.
func (l *Library) OllamaIsLocal(ctx context.Context) bool { return l.ollama.IsLocal(ctx) }

// Open returns the back end for a model's Ref, and the model's name. A file
// that is too new for the bundled engine goes to llama-server if there is one.
func (l *Library) Open(ref string) (backend inference.Backend, name string) {
	model := Model{Ref: ref}
	if model.OnServer() {
		return l.openOnServer(model), model.Name()
	}
	model, path, forced := l.fileOf(ref)
	switch executable := l.LlamaServer(); {
	case executable != "" && (forced || model.TooNew):
		return llamaserver.Open(executable, path), model.Name()
	case forced:
		return unavailable{errors.New("there is no llama-server on the PATH; install llama.cpp, or set its path in Settings")}, model.Name()
	}
	return l.bundled.Open(path), model.Name()
}

// unavailable is a back end whose load gives the reason why there is none.
type unavailable struct{ reason error }

func (u unavailable) Load(context.Context, inference.LoadOptions, func(float64)) (inference.Loaded, error) {
	return inference.Loaded{}, u.reason
}

func (u unavailable) Generate(context.Context, inference.Request, inference.Observer) (inference.Timing, error) {
	return inference.Timing{}, u.reason
}

func (unavailable) Unload() error { return nil }

// Package library knows which models there are and how to run each, and makes
// more by downloading, converting and quantizing. It never changes a file
// outside its own folder.
package library

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"tokgauge/app/engines"
	"tokgauge/app/sched"
	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/internal/wait"
)

// Library is all the models within reach. It is safe for concurrent use.
type Library struct {
	// folder is the usual one, and chosenFolder the user's, or "". Folder gives the one in force.
	folder       string
	chosenFolder atomic.Pointer[string]

	settings  *store.Store
	engines   *engines.Registry
	scheduler *sched.Scheduler
	headers   *headerCache

	mu    sync.Mutex
	tasks []*Task
}

// NewLibrary returns the library whose own models are in folder.
func NewLibrary(folder string, settings *store.Store, registry *engines.Registry, scheduler *sched.Scheduler) *Library {
	l := &Library{
		folder: folder, settings: settings, engines: registry, scheduler: scheduler,
		headers: &headerCache{path: filepath.Join(folder, ".headers.json")},
	}
	l.chosenFolder.Store(new(store.ModelsFolder.Get(settings)))
	l.removeNotedPartials()
	return l
}

// OllamaModels lists the models of the Ollama at OLLAMA_HOST. It fails if none runs.
func (l *Library) OllamaModels(ctx context.Context) ([]Model, error) {
	listed, err := l.engines.OllamaModels(ctx)
	if len(listed) > 0 {
		_, others := l.readOllamaStore()
		listed = slices.DeleteFunc(listed, func(m engines.Listed) bool { return slices.Contains(others, m.Ref.Model) })
	}
	var models []Model
	for _, m := range listed {
		model := Model{Ref: m.Ref.String(), Where: "Ollama", Quant: m.Quant, SizeBytes: m.SizeBytes, Cloud: m.Cloud}
		if m.Cloud {
			model.Note = cloudNote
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
	_, err := os.ReadDir(folder)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) {
		return "", fmt.Errorf("the folder %s cannot be listed; check the path and its permissions", folder)
	}
	if err != nil {
		return "", fmt.Errorf("the folder %s cannot be listed (%w); check the path, and try again", folder, errors.Unwrap(err))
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
	if !utf8.ValidString(path) { // the settings are JSON, which would change it
		return fmt.Errorf("the path %q is not UTF-8, so it cannot be remembered; rename it, or give it each time", path)
	}
	return list.Update(l.settings, func(paths []string) []string {
		if slices.Contains(paths, path) {
			return paths
		}
		return append(paths, path)
	})
}

func (l *Library) owns(path string) bool { return l.ownFolderOf(path) != "" }

// Delete removes a model's files from the library's own folder.
func (l *Library) Delete(model Model) error {
	// A link inside the folder may lead to another program's, and a Root does not follow it out.
	folder := cmp.Or(l.ownFolderOf(model.Path), l.folder)
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // nothing was written through it
	if projector := l.projectorBeside(model); projector != "" {
		defer l.deleteSpareProjector(root, projector)
	}
	for _, shard := range gguf.Shards(model.Path) {
		relative, _ := filepath.Rel(folder, shard) // an empty name is refused below
		if err := root.Remove(relative); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("the file %s was not deleted (%w); TokGauge deletes only in its own folder", shard, errors.Unwrap(err))
		}
	}
	return nil
}

// LlamaServer returns the user's llama-server: the one in the settings, or else
// the installed one, or else the one on the PATH, or "".
func (l *Library) LlamaServer() string { return l.engines.LlamaServer() }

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
func (l *Library) Describe(stored string) Model {
	ref := inference.ParseRef(stored)
	if ref.IsServed() {
		return Model{Ref: stored, Cloud: ref.NamesCloud()}
	}
	model, _ := l.describeFile(ref.Model) // its Problem says what is wrong, and so does loading it
	return model.On(ref.Engine)
}

// OnUpstream is the same file on the engine that keeps up with llama.cpp. installed is false if there is none.
func (l *Library) OnUpstream(model Model) (moved Model, installed bool) {
	return model.On(engines.Upstream().ID), l.engines.HasUpstream()
}

// IsLocal reports whether this machine would run the model.
func (l *Library) IsLocal(ctx context.Context, model Model) bool {
	return l.engines.IsLocal(ctx, model.ref())
}

// Open returns the back end that the registry picks for a model's Ref, and the model's name.
func (l *Library) Open(ref string) (backend inference.Backend, name string) {
	model := l.Describe(ref)
	// A file with a Problem has no needs, and loading it names the damage.
	return l.engines.Open(inference.ParseRef(ref), model.needs()), model.Name()
}

// OpenContext is an Open that can be stopped. A server's key waits for as long as the system's keyring asks for its password.
func (l *Library) OpenContext(ctx context.Context, ref string) (inference.Backend, error) {
	return wait.For(ctx, func() (inference.Backend, error) {
		backend, _ := l.Open(ref)
		return backend, nil
	})
}

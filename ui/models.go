package ui

import (
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/dialog"
	"fyne.io/fyne/v2/storage"

	"tokgauge/app/library"
)

// ollamaInterval is how often the window looks for an Ollama server.
const ollamaInterval = 5 * time.Second

// modelList is what the window knows of the available models.
type modelList struct {
	w             *window
	files, ollama []library.Model
	ollamaRunning bool
}

func newModelList(w *window) *modelList { return &modelList{w: w, files: w.app.Library.Files()} }

func (l *modelList) all() []library.Model { return slices.Concat(l.files, l.ollama) }

// find describes a model even if it is not available now.
func (l *modelList) find(ref string) library.Model {
	for _, model := range l.all() {
		if model.Ref == ref {
			return model
		}
	}
	return library.Model{Ref: ref}
}

// firstUsable never picks a cloud model, which would send prompts away unasked.
func (l *modelList) firstUsable() string {
	for _, model := range l.all() {
		if model.Problem == "" && !model.Cloud {
			return model.Ref
		}
	}
	return ""
}

func (l *modelList) rescanFiles() { l.files = l.w.app.Library.Files() }

func (l *modelList) watchOllama() {
	go func() {
		for {
			models, err := l.w.app.Library.OllamaModels(l.w.ctx)
			if l.w.ctx.Err() != nil {
				return
			}
			fyne.DoAndWait(func() { l.setOllama(models, err == nil) })
			time.Sleep(ollamaInterval)
		}
	}()
}

func (l *modelList) setOllama(models []library.Model, running bool) {
	if running != l.ollamaRunning || !slices.Equal(models, l.ollama) {
		l.ollama, l.ollamaRunning = models, running
		l.w.chat.modelsChanged()
	}
}

func (l *modelList) ollamaHint() string {
	switch {
	case !l.ollamaRunning:
		return "Ollama is not running. If you start it, its models appear here."
	case len(l.ollama) == 0:
		return "Ollama is running, but has no models yet."
	}
	return ""
}

func (l *modelList) chooseFile() {
	chooser := dialog.NewFileOpen(func(file fyne.URIReadCloser, err error) {
		if !l.w.report(err) && file != nil {
			_ = file.Close() // only its path is wanted
			l.addFile(file.URI().Path())
		}
	}, l.w)
	chooser.SetFilter(storage.NewExtensionFileFilter([]string{".gguf"}))
	l.w.showFileDialog(chooser)
}

func (l *modelList) addFile(path string) {
	if model, err := l.w.app.Library.AddFile(path); !l.w.report(err) {
		l.rescanFiles()
		l.w.chat.selectModel(model.Ref)
	}
}

package ui

import (
	"os"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"tokgauge/app/library"
)

// ollamaInterval is how often the window looks for an Ollama server.
const ollamaInterval = 5 * time.Second

// available is what the window knows of the models within reach.
type available struct {
	w                      *window
	files, ollama, servers []library.Model
	ollamaRunning          bool
	// scans counts those begun and shown the latest to have ended, so that a slow one cannot undo a later.
	scans, shown int
}

func (l *available) local() []library.Model { return library.Join(l.files, l.ollama) }

func (l *available) all() []library.Model { return library.Join(l.files, l.ollama, l.servers) }

// find describes a model even if it is not available now.
func (l *available) find(ref string) library.Model {
	for _, list := range [][]library.Model{l.files, l.ollama, l.servers} {
		if at := slices.IndexFunc(list, func(m library.Model) bool { return m.Ref == ref }); at >= 0 {
			return list[at]
		}
	}
	return library.Model{Ref: ref}
}

// firstUsable never picks a cloud model or a server's, which would send prompts away unasked.
func (l *available) firstUsable() string {
	for _, model := range l.local() {
		if model.Problem == "" && !model.Cloud && !model.TooNew && (l.ollamaRunning || !model.OnServer()) {
			return model.Ref
		}
	}
	return ""
}

func (l *available) rescan() { l.rescanThen(func() {}) }

func (l *available) rescanThen(then func()) {
	l.scans++
	scan := l.scans
	l.w.inBackground(func() func() {
		files, servers := l.w.app.Library.Files(), l.w.app.Library.ServerModels()
		return func() {
			if scan > l.shown {
				l.files, l.servers, l.shown = files, servers, scan
				l.changed()
			}
			then()
		}
	})
}

func (l *available) changed() {
	l.w.chat.modelsChanged()
	l.w.library.refresh()
	l.w.benchmarks.planner.refresh()
}

func (l *available) watchOllama() {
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

func (l *available) setOllama(models []library.Model, running bool) {
	if running != l.ollamaRunning || !slices.Equal(models, l.ollama) {
		l.ollama, l.ollamaRunning = models, running
		l.changed()
	}
}

func (l *available) ollamaHint() string {
	switch {
	case !l.ollamaRunning:
		return "Ollama is not running. If you start it, its models appear here."
	case len(l.ollama) == 0:
		return "Ollama is running, but has no models yet."
	}
	return ""
}

func (l *available) chooseFile() { l.w.chooseGGUF(l.add) }

// add opens a file in the chat, or lists a folder's models.
func (l *available) add(path string) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if _, err := l.w.app.Library.AddFolder(path); !l.w.report(err) {
			l.w.library.showTab(l.w.library.local.root)
		}
	} else if model, err := l.w.app.Library.AddFile(path); !l.w.report(err) {
		l.w.chat.selectModel(model.Ref)
		l.rescan()
	}
}

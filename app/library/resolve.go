package library

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Resolve finds the model that a user typed: a GGUF path, a library name with
// or without its quantization, or "ollama:NAME". A file is checked at once.
func (l *Library) Resolve(typed string) (Model, error) {
	typed = strings.TrimSpace(typed)
	if scheme, name, found := strings.Cut(typed, ":"); found && strings.EqualFold(scheme+":", ollamaPrefix) {
		if name == "" {
			return Model{}, errors.New("no model follows \"ollama:\"; name one that \"tokgauge models\" lists")
		}
		return Model{Ref: ollamaPrefix + name}, nil
	}
	file := ExpandPath(typed)
	if info, err := os.Stat(file); err == nil && !info.IsDir() {
		return describeFile(file)
	}
	matches := l.named(typed)
	switch {
	case len(matches) == 1:
		return describeFile(matches[0].Ref)
	case len(matches) > 1:
		return Model{}, fmt.Errorf("several models are called %q; give one's path, such as %s", typed, matches[0].Ref)
	case isStarter(typed):
		return Model{}, errors.New("the starter model is not downloaded yet; run \"tokgauge pull\"")
	case isGGUFName(typed) || strings.ContainsAny(typed, `/\`):
		return describeFile(file)
	}
	return Model{}, fmt.Errorf("there is no model called %q; see \"tokgauge models\", or give a GGUF path or ollama:NAME", typed)
}

func (l *Library) named(typed string) (matches []Model) {
	name := typed
	if isStarter(typed) {
		name = path.Base(typed)
	}
	for _, model := range l.Files() {
		if strings.EqualFold(name, model.Name()) || strings.EqualFold(name, filepath.Base(model.Ref)) {
			return []Model{model}
		}
		if strings.EqualFold(name, model.family()) || strings.EqualFold(name, model.family()+":"+model.Quant) {
			matches = append(matches, model)
		}
	}
	return matches
}

// ExpandPath makes a typed path absolute, expanding a "~" that no shell did.
func ExpandPath(typed string) string {
	if rest, found := strings.CutPrefix(filepath.ToSlash(typed)+"/", "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if absolute, err := filepath.Abs(typed); err == nil {
		return absolute
	}
	return typed
}

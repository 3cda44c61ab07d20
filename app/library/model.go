package library

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tokgauge/inference/gguf"
	"tokgauge/internal/units"
)

// A Ref is an absolute GGUF path, or starts with one of these prefixes. A
// server's saved name or address may follow the model's name, after serverMark.
const (
	ollamaPrefix      = "ollama:"
	openAIPrefix      = "openai:"
	llamaServerPrefix = "llama-server:" // followed by a GGUF path
	serverMark        = "|"
)

// Model is a model that can be picked. A zero field is unknown.
type Model struct {
	// Ref is what a chat stores to find the model again.
	Ref string
	// Path is the GGUF file, or the first shard; empty if only a server has the model.
	Path string
	// Where names the folder or server that has it.
	Where string
	// Owned is set for the files in TokGauge's own folder, the only ones that it may delete.
	Owned bool

	Architecture  string
	Quant         string
	Parameters    int64
	SizeBytes     int64
	ContextTokens int
	Cloud         bool
	// TooNew is set when the bundled engine does not know the architecture.
	TooNew bool
	// Note says how the model runs, if not in the usual way.
	Note string
	// Problem says why the file cannot run, if its header shows that.
	Problem string

	// alias names a file in Ollama's store, whose own name is a hash.
	alias string
}

// OnServer reports whether Ollama or another server runs the model.
func (m Model) OnServer() bool {
	return strings.HasPrefix(m.Ref, ollamaPrefix) || strings.HasPrefix(m.Ref, openAIPrefix)
}

// Server is the saved name or the address of the model's server, or "" for a
// file and for the Ollama at OLLAMA_HOST.
func (m Model) Server() string {
	if at := strings.LastIndex(m.Ref, serverMark); at >= 0 && m.OnServer() {
		return m.Ref[at+len(serverMark):]
	}
	return ""
}

// Engine names what will run the model.
func (m Model) Engine() string {
	switch {
	case m.OnServer():
		return cmp.Or(m.Server(), "Ollama")
	case m.IsOnLlamaServer():
		return "llama-server"
	}
	return "Bundled engine"
}

// IsOnLlamaServer reports whether the user's llama-server runs the model's file.
func (m Model) IsOnLlamaServer() bool {
	return !m.OnServer() && (m.TooNew || strings.HasPrefix(m.Ref, llamaServerPrefix))
}

// IsOnOllama reports whether an Ollama, here or elsewhere, runs the model.
func (m Model) IsOnOllama() bool { return strings.HasPrefix(m.Ref, ollamaPrefix) }

// OnLlamaServer is the same file, to be run by the user's llama-server.
func (m Model) OnLlamaServer() Model {
	m.Ref = llamaServerPrefix + m.Path
	return m
}

// Name is what the command line accepts for the model.
func (m Model) Name() string {
	if m.OnServer() {
		return strings.TrimSuffix(m.Ref, serverMark+m.Server())
	}
	return cmp.Or(m.alias, gguf.Stem(filepath.Base(m.Ref)))
}

// BareName is Name without the kind of server in front.
func (m Model) BareName() string {
	name := m.Name()
	if m.OnServer() {
		_, name, _ = strings.Cut(name, ":")
	}
	return name
}

// Family is the name that all quantizations of one model share.
func (m Model) Family() string {
	family, _ := gguf.SplitName(m.BareName())
	return family
}

// Label describes the model in a picker: "SmolLM2-135M-Instruct · F16 · 271 MB".
func (m Model) Label() string {
	parts := []string{m.Family(), m.Quant}
	if m.Quant == "" {
		parts = []string{strings.TrimPrefix(strings.TrimPrefix(m.Name(), ollamaPrefix), openAIPrefix)}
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

// Families groups the quantizations of each model, in the order of their names.
func Families(models []Model) (families [][]Model) {
	byName := map[string][]Model{}
	for _, model := range models {
		name := strings.ToLower(model.Family())
		byName[name] = append(byName[name], model)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		families = append(families, slices.SortedFunc(slices.Values(byName[name]), func(a, b Model) int {
			return cmp.Or(cmp.Compare(b.SizeBytes, a.SizeBytes), cmp.Compare(a.Ref, b.Ref))
		}))
	}
	return families
}

// Facts are the model's parameters, size and context length as text, each empty if unknown.
func (m Model) Facts() (parameters, size, context string) {
	if m.Parameters > 0 {
		parameters = units.Parameters(m.Parameters)
	}
	if m.SizeBytes > 0 && !m.Cloud {
		size = units.Size(m.SizeBytes)
	}
	if m.ContextTokens > 0 {
		context = units.Count(m.ContextTokens)
	}
	return parameters, size, context
}

// Join lists each model of several lists once. A model in Ollama's own format
// is both in its store and on its server.
func Join(lists ...[]Model) []Model {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(m Model) bool {
		repeated := seen[m.Ref]
		seen[m.Ref] = true
		return repeated
	})
}

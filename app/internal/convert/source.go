package convert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing/fstest"
)

// preTokenizer is llama.cpp's name for the way in which the proven models split
// text before merging. The converter does not know it, and with its default the
// token ids would differ from the original's.
const preTokenizer = "smollm"

// Files are the files beside the weights that a conversion reads. The first two are required.
var Files = []string{"config.json", "tokenizer.json", "tokenizer_config.json", "generation_config.json", "chat_template.jinja"}

// Check refuses a model unless its kind is proven to load, and to tokenize as
// the original does: so far Llama-architecture models with SmolLM's tokenizer.
// read returns one of Files.
func Check(read func(name string) ([]byte, error)) error {
	var config struct {
		Architectures []string
		RopeTheta     float64          `json:"rope_theta"`
		RopeScaling   *json.RawMessage `json:"rope_scaling"`
		Quantization  *json.RawMessage `json:"quantization_config"`
		AttentionBias bool             `json:"attention_bias"`
	}
	if err := readJSON(read, "config.json", &config); err != nil {
		return err
	}
	switch {
	case !slices.Equal(config.Architectures, []string{"LlamaForCausalLM"}):
		return unproven(fmt.Sprintf("the architecture %v", config.Architectures))
	case config.Quantization != nil:
		return unproven("weights that are already quantized")
	case config.RopeTheta == 0 || config.RopeScaling != nil || config.AttentionBias:
		return unproven("this variant of the Llama architecture")
	}

	type step struct {
		Type             string
		IndividualDigits bool `json:"individual_digits"`
		AddPrefixSpace   bool `json:"add_prefix_space"`
	}
	var tokenizer struct {
		Normalizer   *json.RawMessage
		PreTokenizer struct{ PreTokenizers []step } `json:"pre_tokenizer"`
	}
	if err := readJSON(read, "tokenizer.json", &tokenizer); err != nil {
		return err
	}
	if tokenizer.Normalizer != nil || !slices.Equal(tokenizer.PreTokenizer.PreTokenizers, []step{{Type: "Digits", IndividualDigits: true}, {Type: "ByteLevel"}}) {
		return unproven("this model's tokenizer")
	}
	return nil
}

func unproven(what string) error {
	return fmt.Errorf("converting is not proven to work for %s; search for the model's GGUF version instead", what)
}

func readJSON[T any](read func(string) ([]byte, error), name string, into *T) error {
	content, err := read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the model has no %s; a folder to convert needs it beside the safetensors files", name)
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(withoutBOM(content), into); err != nil {
		return fmt.Errorf("the model's %s is damaged (%w); download it again", name, err)
	}
	return nil
}

func withoutBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\uFEFF")) }

// modelFS is a model's folder as the converter expects it. It also ends a
// cancelled conversion, which opens the weights anew for each tensor.
type modelFS struct {
	ctx    context.Context
	folder fs.FS
}

func (m modelFS) Open(name string) (fs.File, error) {
	if err := m.ctx.Err(); err != nil {
		return nil, err
	}
	if !slices.Contains(Files, name) {
		return m.folder.Open(name)
	}
	content, err := fs.ReadFile(m.folder, name)
	if err != nil {
		return nil, err
	}
	content = withoutBOM(content)
	// Newer repositories keep the template in a file of its own.
	var config map[string]json.RawMessage
	if template, err := fs.ReadFile(m.folder, "chat_template.jinja"); err == nil && name == "tokenizer_config.json" && json.Unmarshal(content, &config) == nil && config != nil {
		config["chat_template"], _ = json.Marshal(string(withoutBOM(template))) // a string always marshals
		content, _ = json.Marshal(config)
	}
	return fstest.MapFS{name: {Data: content}}.Open(name)
}

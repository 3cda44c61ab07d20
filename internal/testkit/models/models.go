// Package models has the headers of published models, with their own keys and
// dimensions, and writes files of them that engines load. The weights are zeros.
package models

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/require"

	"tokgauge/inference/gguf"
	"tokgauge/internal/randommodel"
)

// Model is a header.
type Model struct {
	Name  string
	Shape gguf.Shape
	// keys are the architecture's, in the types that llama.cpp demands.
	keys              ggml.KV
	width, vocabulary int64
}

func newModel(name, architecture string, layers int, width, vocabulary, contextTokens int64) *Model {
	m := &Model{
		Name: name, Shape: gguf.Shape{Architecture: architecture, Numbers: map[string][]int64{}},
		keys: ggml.KV{"attention.layer_norm_rms_epsilon": float32(1e-6)}, width: width, vocabulary: vocabulary,
	}
	m.set(numbers{"block_count": int64(layers), "embedding_length": width, "context_length": contextTokens})
	m.add("token_embd.weight", width, vocabulary)
	return m
}

type numbers map[string]int64

func (m *Model) set(values numbers) {
	for key, value := range values {
		m.Shape.Numbers[key] = []int64{value}
		m.keys[key] = uint32(value)
	}
}

// push adds the next layer's value to a key that has one for each.
func (m *Model) push(key string, value int64) {
	m.Shape.Numbers[key] = append(m.Shape.Numbers[key], value)
	values, _ := m.keys[key].([]int32)
	m.keys[key] = append(values, int32(value))
}

func (m *Model) pushFlag(key string, flag bool) {
	var value int64
	if flag {
		value = 1
	}
	m.Shape.Numbers[key] = append(m.Shape.Numbers[key], value)
	flags, _ := m.keys[key].([]bool)
	m.keys[key] = append(flags, flag)
}

// add keeps a matrix at 4.5 bits a weight, and what the quantizer leaves alone in f32.
func (m *Model) add(name string, sizes ...int64) {
	layout := gguf.Layout{Type: "F32", Sizes: sizes}
	isMatrix := len(sizes) > 1 && strings.HasSuffix(name, ".weight") && sizes[0]%32 == 0
	switch {
	case !isMatrix, strings.Contains(name, "norm"), strings.Contains(name, "ffn_gate_inp"):
	case sizes[0]%256 == 0:
		layout.Type = "Q4_K"
	default:
		layout.Type = "Q4_0"
	}
	m.Shape.Add(name, layout)
}

func (m *Model) addOutput() {
	m.add("output_norm.weight", m.width)
	m.add("output.weight", m.width, m.vocabulary)
}

// block adds the tensors of one layer.
type block struct {
	*Model
	number int
}

func (b block) tensor(part string, sizes ...int64) {
	b.add(fmt.Sprintf("blk.%d.%s", b.number, part), sizes...)
}

func (b block) weight(part string, sizes ...int64) { b.tensor(part+".weight", sizes...) }

func (b block) norms(size int64, parts ...string) {
	for _, part := range parts {
		b.weight(part, size)
	}
}

func (b block) attention(queries, keys, outputs int64) {
	b.weight("attn_q", b.width, queries)
	b.weight("attn_k", b.width, keys)
	b.weight("attn_v", b.width, keys)
	b.weight("attn_output", outputs, b.width)
}

// feedForward has the suffix "_shexp" for shared experts.
func (b block) feedForward(suffix string, inner int64) {
	b.weight("ffn_gate"+suffix, b.width, inner)
	b.weight("ffn_up"+suffix, b.width, inner)
	b.weight("ffn_down"+suffix, inner, b.width)
}

func (b block) experts(inner, count int64) {
	b.weight("ffn_gate_inp", b.width, count)
	b.weight("ffn_gate_exps", b.width, inner, count)
	b.weight("ffn_up_exps", b.width, inner, count)
	b.weight("ffn_down_exps", inner, b.width, count)
}

func (b block) predictionHead() {
	b.weight("nextn.eh_proj", 2*b.width, b.width)
	b.norms(b.width, "nextn.enorm", "nextn.hnorm", "nextn.shared_head_norm")
}

// Write makes a sparse file, which takes little more disk than its header, and returns its path.
func (m *Model) Write(tb testing.TB) string {
	return m.WriteWith(tb, randommodel.Tokenizer(int(m.vocabulary)))
}

// WriteWithoutTokenizer is much quicker, for a file that is loaded and not run.
func (m *Model) WriteWithoutTokenizer(tb testing.TB) string {
	return m.WriteWith(tb, ggml.KV{"tokenizer.ggml.model": "none", "vocab_size": uint32(m.vocabulary)})
}

// WriteWith takes the tokenizer's keys.
func (m *Model) WriteWith(tb testing.TB, header ggml.KV) string {
	header["general.architecture"] = m.Shape.Architecture
	for key, value := range m.keys {
		header[key] = value
	}
	const alignment = 32
	var tensors []*ggml.Tensor
	dataBytes := int64(alignment)
	for _, each := range m.Shape.Tensors {
		layout := m.Shape.Layouts[each.Name]
		tensor := &ggml.Tensor{Name: each.Name, WriterTo: strings.NewReader("")}
		tensor.Kind, _ = gguf.TypeNumber(layout.Type)
		for _, size := range layout.Sizes {
			tensor.Shape = append(tensor.Shape, uint64(size))
		}
		tensors = append(tensors, tensor)
		dataBytes += each.Bytes + alignment
	}
	file, err := os.CreateTemp(tb.TempDir(), "*.gguf")
	require.NoError(tb, err)
	defer file.Close()
	require.NoError(tb, ggml.WriteGGUF(file, header, tensors))
	written, err := file.Stat()
	require.NoError(tb, err)
	require.NoError(tb, file.Truncate(written.Size()+dataBytes))
	return file.Name()
}

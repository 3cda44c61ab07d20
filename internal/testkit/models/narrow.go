package models

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/require"

	"tokgauge/internal/randommodel"
)

// The dimensions of the narrow models. K-quants need rows of 256.
const narrowWidth, narrowContext = 256, 4096

// NarrowVocabulary is the number of their tokens.
const NarrowVocabulary = 1024

// NarrowQwen35 has that architecture's kinds of layer in a few megabytes.
func NarrowQwen35() *Model {
	m, blocks := Cut{}.begin("Narrow-Qwen35", "qwen35", 4, narrowWidth, NarrowVocabulary, narrowContext)
	m.set(heads(2, 1, 128))
	m.set(numbers{
		"feed_forward_length": narrowWidth, "full_attention_interval": 4, "rope.dimension_count": 64,
		"ssm.conv_kernel": 4, "ssm.state_size": 128, "ssm.group_count": 1, "ssm.time_step_rank": 2, "ssm.inner_size": 256,
	})
	m.keys["rope.dimension_sections"] = []int32{11, 11, 10, 0}
	m.add("output_norm.weight", m.width)
	for _, b := range blocks {
		b.norms(m.width, "attn_norm", "post_attention_norm")
		b.feedForward("", narrowWidth)
		if b.number == 3 {
			b.attention(2*256, 128, 256)
			b.norms(128, "attn_q_norm", "attn_k_norm")
			continue
		}
		b.weight("attn_qkv", b.width, 512)
		b.weight("attn_gate", b.width, 256)
		b.weight("ssm_alpha", b.width, 2)
		b.weight("ssm_beta", b.width, 2)
		b.weight("ssm_conv1d", 4, 512)
		b.tensor("ssm_dt.bias", 2)
		b.tensor("ssm_a", 2)
		b.weight("ssm_norm", 128)
		b.weight("ssm_out", 256, b.width)
	}
	return m
}

// NarrowGemma4 has five sliding layers and a full one.
func NarrowGemma4() *Model {
	m, blocks := Cut{}.begin("Narrow-Gemma4", "gemma4", 6, narrowWidth, NarrowVocabulary, narrowContext)
	m.set(numbers{"feed_forward_length": narrowWidth, "attention.sliding_window": 64, "attention.shared_kv_layers": 0, "embedding_length_per_layer_input": 0})
	m.gemma4(blocks, 1, 1, 1)
	return m
}

// NarrowGPTOSS has a sliding layer and a full one.
func NarrowGPTOSS() *Model {
	m, blocks := Cut{}.begin("Narrow-GPT-OSS", "gpt-oss", 2, narrowWidth, NarrowVocabulary, narrowContext)
	m.gptOSS(blocks, 8, 4)
	m.keys["rope.freq_base"] = float32(150_000)
	return m
}

// WriteRandomF16 writes a file that can be quantized and scored. It writes words, and never a stray byte.
func (m *Model) WriteRandomF16(tb testing.TB, path string) string {
	header := randommodel.Tokenizer(int(m.vocabulary))
	header["general.architecture"], header["general.file_type"] = m.Shape.Architecture, uint32(ggml.FileTypeF16)
	header["tokenizer.ggml.scores"] = make([]float32, m.vocabulary)
	for key, value := range m.keys {
		header[key] = value
	}
	random := rand.New(rand.NewPCG(1, 1))
	var tensors []*ggml.Tensor
	for _, each := range m.Shape.Tensors {
		layout := m.Shape.Layouts[each.Name]
		tensor := &ggml.Tensor{Name: each.Name}
		for _, size := range layout.Sizes {
			tensor.Shape = append(tensor.Shape, uint64(size))
		}
		data := randomFloats(random, each.Name, layout.Elements())
		if layout.Type != "F32" {
			tensor.Kind, data = uint32(ggml.TensorTypeF16), randomHalves(random, layout.Elements())
		}
		if each.Name == "token_embd.weight" { // tied to the output, where these rows then never lead
			const controlTokens, firstNotASCII, firstWord = 3, 3 + 128, 3 + 256
			clear(data[:2*m.width*controlTokens])
			clear(data[2*m.width*firstNotASCII : 2*m.width*firstWord])
		}
		tensor.WriterTo = bytes.NewReader(data)
		tensors = append(tensors, tensor)
	}
	file, err := os.Create(path)
	require.NoError(tb, err)
	defer file.Close()
	require.NoError(tb, ggml.WriteGGUF(file, header, tensors))
	return path
}

// randomHalves are of either sign, from 2^-6 to 2^-2.
func randomHalves(random *rand.Rand, count int64) (data []byte) {
	for range count {
		data = binary.LittleEndian.AppendUint16(data, uint16(random.IntN(2)<<15|(9<<10+random.IntN(4<<10))))
	}
	return data
}

// randomFloats are near 1, as norms are. A state's decay is negative.
func randomFloats(random *rand.Rand, name string, count int64) (data []byte) {
	for range count {
		value := 0.8 + 0.4*random.Float32()
		if strings.HasSuffix(name, "ssm_a") {
			value = -value
		}
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
	}
	return data
}

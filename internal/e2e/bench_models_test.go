package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

// GGUF's numbers for the quantizations that the benchmarks use.
var fileTypes = map[string]int{"Q4_0": 2, "Q8_0": 7, "Q4_K_M": 15}

// kept returns a file in the models folder, making it first if it is not there.
func kept(tb testing.TB, name string, write func(path string)) string {
	path := filepath.Join(modelsFolder, name)
	if _, err := os.Stat(path); err != nil {
		write(path + ".part")
		require.NoError(tb, os.Rename(path+".part", path))
	}
	return path
}

func quantized(tb testing.TB, source, quant string) string {
	return kept(tb, strings.Replace(filepath.Base(source), "F16", quant, 1), func(path string) {
		require.NoError(tb, bundled().Quantize(tb.Context(), source, path, fileTypes[quant]))
	})
}

// oneBillion has Llama 3.2 1B's layers, random weights and the starter's
// tokenizer. The starter's rows are too short for most K-quant blocks.
func oneBillion(tb testing.TB) string {
	const layers, width, keyWidth, feedForward, vocabulary = 16, 2048, 512, 8192, 49152
	source := starter(tb)
	return kept(tb, "random-1B-F16.gguf", func(path string) {
		file, err := os.Open(source)
		require.NoError(tb, err)
		defer file.Close()
		decoded, err := ggml.Decode(file, -1)
		require.NoError(tb, err)
		header := decoded.KV()
		delete(header, "general.parameter_count")
		for key, value := range map[string]uint32{
			"block_count": layers, "embedding_length": width, "feed_forward_length": feedForward, "attention.head_count": 32, "attention.head_count_kv": 8,
		} {
			header["llama."+key] = value
		}

		noise, random := make([]byte, 0, 2*width*vocabulary), rand.New(rand.NewPCG(1, 1))
		for len(noise) < cap(noise) { // f16 values of either sign, from 2^-8 to 2^-4
			noise = binary.LittleEndian.AppendUint16(noise, uint16(random.IntN(2)<<15|(7<<10+random.IntN(4<<10))))
		}
		var tensors []*ggml.Tensor
		matrix := func(name string, columns, rows uint64) {
			from := 2 * uint64(random.IntN(len(noise)/2-int(columns*rows)+1))
			tensors = append(tensors, &ggml.Tensor{Name: name + ".weight", Kind: uint32(ggml.TensorTypeF16), Shape: []uint64{columns, rows}, WriterTo: bytes.NewReader(noise[from:][:2*columns*rows])})
		}
		norm := func(name string) {
			tensors = append(tensors, &ggml.Tensor{Name: name + ".weight", Shape: []uint64{width}, WriterTo: bytes.NewReader(bytes.Repeat([]byte{0, 0, 0x80, 0x3f}, width))})
		}
		matrix("token_embd", width, vocabulary)
		norm("output_norm")
		for layer := range layers {
			block := fmt.Sprintf("blk.%d.", layer)
			norm(block + "attn_norm")
			norm(block + "ffn_norm")
			for name, rows := range map[string]uint64{"attn_q": width, "attn_k": keyWidth, "attn_v": keyWidth, "attn_output": width, "ffn_gate": feedForward, "ffn_up": feedForward} {
				matrix(block+name, width, rows)
			}
			matrix(block+"ffn_down", feedForward, width)
		}
		testkit.WriteGGUF(tb, path, header, tensors...)
	})
}

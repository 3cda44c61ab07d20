package testkit

import (
	"bytes"
	"os"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
)

// F16Tensor is a tensor of zeros.
func F16Tensor(name string, shape ...uint64) *ggml.Tensor {
	tensor := &ggml.Tensor{Name: name, Kind: uint32(ggml.TensorTypeF16), Shape: shape}
	tensor.WriterTo = bytes.NewReader(make([]byte, tensor.Size()))
	return tensor
}

// WriteGGUF writes a GGUF file and returns its path.
func WriteGGUF(tb testing.TB, path string, header ggml.KV, tensors ...*ggml.Tensor) string {
	tb.Helper()
	file, err := os.Create(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	if err := ggml.WriteGGUF(file, header, tensors); err != nil {
		tb.Fatal(err)
	}
	return path
}

// SmallGGUF writes a file whose header is sound, though no engine can run it.
func SmallGGUF(tb testing.TB, path, architecture string) string {
	tb.Helper()
	header := ggml.KV{"general.architecture": architecture, "general.file_type": uint32(1), "context_length": uint32(512)}
	return WriteGGUF(tb, path, header, F16Tensor("token_embd.weight", 64, 256))
}

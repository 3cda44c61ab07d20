package gguf

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/ollama/ollama/fs/ggml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

// Each count is tried as absurd outright, and as one that a file this large could just hold.
func TestAbsurdCountsAreRefusedInBoundedMemory(t *testing.T) {
	const fileBytes, memoryLimit = 4 << 30, 64 << 20
	u32 := func(n uint32) []byte { return binary.LittleEndian.AppendUint32(nil, n) }
	u64 := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	start, key := []byte("GGUF\x03\x00\x00\x00"), append(u64(1), 'k')
	for _, count := range []uint64{1 << 60, 100_000_000} {
		for name, header := range map[string][]byte{
			"tensors":    slices.Concat(start, u64(count), u64(0)),
			"entries":    slices.Concat(start, u64(0), u64(count)),
			"key":        slices.Concat(start, u64(0), u64(1), u64(count)),
			"string":     slices.Concat(start, u64(0), u64(1), key, u32(8), u64(count)),
			"strings":    slices.Concat(start, u64(0), u64(1), key, u32(9), u32(8), u64(count)),
			"numbers":    slices.Concat(start, u64(0), u64(1), key, u32(9), u32(4), u64(count)),
			"arrays":     slices.Concat(start, u64(0), u64(1), key, u32(9), u32(9), u64(count)),
			"name":       slices.Concat(start, u64(1), u64(0), u64(count)),
			"dimensions": slices.Concat(start, u64(1), u64(0), key, u32(uint32(count-1))),
		} {
			path := testkit.Put(t, t.TempDir()+"/m.gguf", header)
			require.NoError(t, os.Truncate(path, fileBytes))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Read(path)
			runtime.ReadMemStats(&after)
			assert.ErrorContains(t, err, "damaged", name)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(memoryLimit), name)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(testkit.Content(f, testkit.WriteGGUF(f, filepath.Join(f.TempDir(), "seed"),
		ggml.KV{"general.architecture": "llama", "block_count": uint32(1), "attention.head_count_kv": []uint32{1}, "embedding_length": uint32(8)},
		testkit.F16Tensor("token_embd.weight", 8, 2), testkit.F16Tensor("blk.0.attn_k.weight", 8, 2))))
	f.Fuzz(func(t *testing.T, content []byte) {
		header, err := Read(testkit.Put(t, filepath.Join(t.TempDir(), "m.gguf"), content))
		if err != nil {
			assert.Contains(t, err.Error(), "m.gguf")
		} else {
			assert.LessOrEqual(t, header.Footprint.WeightBytes, int64(len(content)))
		}
	})
}

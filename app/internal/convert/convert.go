// Package convert turns a model's published safetensors into an F16 GGUF file.
package convert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime/debug"

	parser "github.com/gpustack/gguf-parser-go"
	ollama "github.com/ollama/ollama/convert"
)

// ToGGUF converts the model in folder and writes it to target, using folder
// for scratch space. preTokenizer is llama.cpp's name for the way in which the
// model splits text before merging: the converter knows few, and with its
// default the token ids would differ from the original's.
func ToGGUF(ctx context.Context, folder, preTokenizer, target string) error {
	defer debug.FreeOSMemory() // the converter holds whole tensors
	raw, err := os.CreateTemp(folder, "converted-*")
	if err != nil {
		return err
	}
	defer os.Remove(raw.Name())
	defer raw.Close()
	if err := ollama.ConvertModel(cancellableFS{ctx, os.DirFS(folder)}, raw); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	out, err := os.OpenFile(target, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(copyWithPreTokenizer(out, raw, preTokenizer), out.Sync(), out.Close(), ctx.Err())
}

// cancellableFS ends a conversion, which opens the weights anew for each tensor.
type cancellableFS struct {
	ctx context.Context
	fs.FS
}

func (c cancellableFS) Open(name string) (fs.File, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	return c.FS.Open(name)
}

// copyWithPreTokenizer rewrites one header entry. Tensor offsets count from
// the aligned end of the header, so the data is copied as it is.
func copyWithPreTokenizer(out io.Writer, source *os.File, name string) error {
	const alignment = 32 // GGUF's default, which the converter keeps
	parsed, err := parser.ParseGGUFFile(source.Name(), parser.SkipLargeMetadata(), parser.UseMMap())
	if err != nil {
		return err
	}
	header := make([]byte, parsed.TensorDataStartOffset-parsed.Padding)
	if _, err := source.ReadAt(header, 0); err != nil {
		return err
	}
	if !bytes.Contains(header, preTokenizerEntry("default")) {
		return errors.New("its tokenizer is not the expected one")
	}
	header = bytes.Replace(header, preTokenizerEntry("default"), preTokenizerEntry(name), 1)
	header = append(header, make([]byte, -len(header)&(alignment-1))...)
	data := io.NewSectionReader(source, parsed.TensorDataStartOffset, int64(parsed.ModelSize))
	_, err = io.Copy(out, io.MultiReader(bytes.NewReader(header), data))
	return err
}

func preTokenizerEntry(name string) []byte {
	appendString := func(entry []byte, text string) []byte {
		return append(binary.LittleEndian.AppendUint64(entry, uint64(len(text))), text...)
	}
	entry := appendString(nil, "tokenizer.ggml.pre")
	entry = binary.LittleEndian.AppendUint32(entry, uint32(parser.GGUFMetadataValueTypeString))
	return appendString(entry, name)
}

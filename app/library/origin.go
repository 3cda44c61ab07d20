package library

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tokgauge/inference/gguf"
)

// origin says what a file was made from, since its name does not. Empty is unknown.
type origin string

const quantizedPrefix = "quantized from "

func quantizedFrom(source Model) origin { return origin(quantizedPrefix + fingerprint(source.Path)) }

func downloadedAs(version string) origin { return origin("downloaded as " + version) }

func (o origin) isQuantized() bool { return strings.HasPrefix(string(o), quantizedPrefix) }

func shortHash(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// originRecord returns where a file's origin is noted, and the start of a note
// that is of this very file and not of an earlier one at its path.
func (l *Library) originRecord(path string) (record, stamp string) {
	return filepath.Join(l.folder, ".origins", shortHash(path)), fingerprint(path) + " "
}

func (l *Library) originOf(path string) origin {
	record, stamp := l.originRecord(path)
	text, _ := os.ReadFile(record) // without one it is unknown
	if noted, ok := strings.CutPrefix(string(text), stamp); ok {
		return origin(noted)
	}
	return ""
}

func (l *Library) noteOrigin(path string, from origin) error {
	record, stamp := l.originRecord(path)
	_ = os.MkdirAll(filepath.Dir(record), 0o700) // the write reports it
	return os.WriteFile(record, []byte(stamp+string(from)), 0o600)
}

// fingerprint tells models apart, fine-tunes of one shape too, from samples of
// their files. Hashing them whole would take minutes.
func fingerprint(path string) string {
	const samples, sampleBytes = 256, 256
	hash, sample := sha256.New(), make([]byte, sampleBytes)
	for _, shard := range gguf.Shards(path) {
		info, err := os.Stat(shard)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.Open(shard); err == nil {
			for i := range int64(samples) {
				n, _ := file.ReadAt(sample, info.Size()*i/samples) // the last may be short
				hash.Write(sample[:n])
			}
			_ = file.Close() // it was only read
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

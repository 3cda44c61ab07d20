// Package textfile reads text as editors, shells and spreadsheets save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tokgauge/internal/units"
)

// MaxBytes is about four million tokens, or ten thousand benchmark results.
const MaxBytes = 16 * units.MB

// The reasons for which input is refused. Each completes "it …".
var (
	ErrTooLarge = errors.New("is over " + units.Size(MaxBytes))
	errNotText  = errors.New("is not text")
)

// Read takes UTF-8 or UTF-16, with or without a byte order mark, or
// Windows-1252, with any line ends. It drops blank space at the end.
func Read(input io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(input, MaxBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	if len(raw) > MaxBytes {
		return "", ErrTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(guessEncoding(raw).NewDecoder()), raw)
	if err != nil || bytes.ContainsRune(text, 0) {
		return "", errNotText
	}
	// DOS programs end a file with Ctrl+Z.
	return strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), " \t\n\x1a"), nil
}

// Open is Read for a file, with errors that name it.
func Open(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("the file %s cannot be opened (%w); check the path", path, errors.Unwrap(err))
	}
	defer file.Close()
	text, err := Read(file)
	if err != nil {
		return "", fmt.Errorf("the file %s %w; pick a plain text file", filepath.Base(path), err)
	}
	return text, nil
}

func guessEncoding(raw []byte) encoding.Encoding {
	switch {
	case len(raw) >= 2 && len(raw)%2 == 0 && raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(raw) >= 2 && len(raw)%2 == 0 && raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(raw), hasMultibyteUTF8(raw): // or cut inside a character, as by head -c
		return unicode.UTF8
	}
	return charmap.Windows1252
}

func hasMultibyteUTF8(raw []byte) bool {
	return bytes.ContainsFunc(raw, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

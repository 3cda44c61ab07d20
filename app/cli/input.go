package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tokgauge/internal/units"
)

// maxPromptBytes is about four million tokens, more than any context.
const maxPromptBytes = 16 * units.MB

// readPrompt reads text as editors and shells save it: UTF-8 or UTF-16, with
// or without a byte order mark, or Windows-1252; with any line ends.
func readPrompt(input io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(input, maxPromptBytes+1))
	if err != nil {
		return "", fmt.Errorf("standard input cannot be read: %w", err)
	}
	if len(raw) > maxPromptBytes {
		return "", fmt.Errorf("the prompt is over %s; send a part of it", units.Size(maxPromptBytes))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(guessEncoding(raw).NewDecoder()), raw)
	if err != nil || bytes.ContainsRune(text, 0) {
		return "", errors.New("standard input is not text; pipe in a plain text file")
	}
	// DOS programs end a file with Ctrl+Z.
	return strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), " \t\n\x1a"), nil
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

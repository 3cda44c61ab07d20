package textfile

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a\r\nb\x1a", "\xFF\xFEa\x00", "caf\xE9", "é\xC3"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, _ := Read(bytes.NewReader(raw))
		assert.True(t, utf8.ValidString(text))
		assert.NotRegexp(t, `[\r\x00]`, text)
	})
}

package reasoning

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tokgauge/internal/testkit"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		raw               string
		opening           Opening
		reasoning, answer string
	}{
		{"add them</think>4", Open, "add them", "4"},
		{"add them</think>4", Unknown, "add them", "4"},
		{"\n<think>\nadd them\n</think>\n\n4", Closed, "add them", "4"},
		{"<think>a</think>Write `</think>` and `<think>`.", Closed, "a", "Write `</think>` and `<think>`."},
		{"Use `<think>x</think>`", Closed, "", "Use `<think>x</think>`"},
		{"Close with `</think>`", Unknown, "", "Close with `</think>`"},
		{"```\n</think>\n```", Unknown, "", "```\n</think>\n```"},
		{"It ends in </think> there", Closed, "", "It ends in </think> there"},
		{"It ends in </think> there", Unknown, "", "It ends in </think> there"},
		{"never closed</thi", Open, "never closed</thi", ""},
		{"<th", Closed, "", "<th"},
		{"[THINK]a[/THINK]b", Closed, "a", "b"},
		{"a\xFFb\xF0\x9F", Closed, "", "a\uFFFDb"},
	} {
		parts := Split(c.raw, c.opening, true)
		assert.Equal(t, [2]string{c.reasoning, c.answer}, [2]string{parts.Reasoning, parts.Answer}, "%q", c.raw)
	}
}

// What has been shown of a stream must never have to be taken back.
func TestEveryPrefixShowsAPrefixOfTheWhole(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"<think>", "</think>", "<", "</thi", " ", "\n", "a", "`", "😀", "é"})
	testkit.CheckSeeded(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		opening := rapid.SampledFrom([]Opening{Open, Closed}).Draw(t, "opening")
		whole := Split(raw, opening, true)
		for end := range len(raw) {
			part := Split(raw[:end], opening, false)
			require.True(t, utf8.ValidString(part.Answer+part.Reasoning))
			require.True(t, strings.HasPrefix(whole.Answer, part.Answer) && strings.HasPrefix(whole.Reasoning, part.Reasoning), "%+v of %+v", part, whole)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(" <think>a</think>\n`b`\xF0", 0, true)
	f.Fuzz(func(t *testing.T, raw string, opening int, ended bool) {
		parts := Split(raw, Opening(opening), ended)
		assert.True(t, utf8.ValidString(parts.Reasoning))
		assert.Equal(t, validUTF8(raw[parts.AnswerStart:]), parts.Answer)
	})
}

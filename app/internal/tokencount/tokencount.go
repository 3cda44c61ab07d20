// Package tokencount estimates a text's length in tokens without loading a model.
package tokencount

import (
	"hash/maphash"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// longestToken leaves out only runs of spaces and dashes.
	longestToken = 48
	// A longer text is counted in samples, spread evenly over it.
	mostCountedBytes, samples = 256 << 10, 64
)

var seed = maphash.MakeSeed()

// Counter takes the longest token that fits at each place, which is close to what BPE and SentencePiece
// do. The zero value has no vocabulary, and goes by the kinds of character.
type Counter struct {
	// tokens has their hashes, which take less memory and none of the garbage collector's time.
	tokens map[uint64]bool
	// longest is the length of the longest token that starts with each pair of bytes.
	longest *[256][256]uint8
}

// New takes a GGUF header's vocabulary. byteLevel is set if that spells bytes as GPT-2's does.
func New(vocabulary []string, byteLevel bool) Counter {
	c := Counter{tokens: make(map[uint64]bool, len(vocabulary)), longest: new([256][256]uint8)}
	bytes := gpt2Bytes()
	var text []byte
	for _, token := range vocabulary {
		if !byteLevel {
			c.add(strings.ReplaceAll(token, "▁", " "))
			continue
		}
		text = text[:0]
		for _, letter := range token {
			text = append(text, bytes[min(int(letter), len(bytes)-1)])
		}
		c.add(string(text))
	}
	return c
}

func (c Counter) add(token string) {
	c.tokens[maphash.String(seed, token)] = true
	if len(token) > 1 && len(token) <= longestToken {
		longest := &c.longest[token[0]][token[1]]
		*longest = max(*longest, uint8(len(token)))
	}
}

// gpt2Bytes undoes GPT-2's spelling, in which printable bytes stand for themselves and the others count up from U+0100.
// Its last entry stands for any other letter.
func gpt2Bytes() (bytes [0x200]byte) {
	next := 0x100
	for b := range rune(0x100) {
		if b != ' ' && unicode.IsPrint(b) {
			bytes[b] = byte(b)
		} else {
			bytes[next] = byte(b)
			next++
		}
	}
	return bytes
}

// Count is the likely number of tokens.
func (c Counter) Count(text string) int {
	if len(c.tokens) == 0 {
		return countByCharacters(text)
	}
	if len(text) <= mostCountedBytes {
		return c.countAll(text)
	}
	count := 0
	for sample := range samples {
		count += c.countAll(text[len(text)/samples*sample:][:mostCountedBytes/samples])
	}
	return int(float64(count) * float64(len(text)) / mostCountedBytes)
}

// AtLeast is a count that a text estimated at tokens hardly falls below.
func (c Counter) AtLeast(tokens int) int {
	if len(c.tokens) == 0 {
		return tokens / 2
	}
	return tokens * 9 / 10
}

func (c Counter) countAll(text string) (count int) {
	for ; text != ""; count++ {
		length := 1
		if len(text) > 1 {
			length = min(len(text), max(int(c.longest[text[0]][text[1]]), 1))
		}
		for length > 1 && !c.tokens[maphash.String(seed, text[:length])] {
			length--
		}
		text = text[length:]
	}
	return count
}

// countByCharacters has about 4 bytes of English to a token, 3 letters of other alphabets, and 1.5 Chinese characters.
func countByCharacters(text string) int {
	var tokens float64
	for _, letter := range text {
		switch {
		case unicode.IsDigit(letter), unicode.IsPunct(letter), unicode.IsSymbol(letter):
			tokens += 0.6
		case letter < utf8.RuneSelf:
			tokens += 0.22
		case utf8.RuneLen(letter) == 2:
			tokens += 0.33
		default:
			tokens += 0.67
		}
	}
	return int(tokens + 0.5)
}

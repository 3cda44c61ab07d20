// Package reasoning tells a model's reasoning from its answer. It looks at the
// whole text so far, so the result cannot depend on how the text was chunked.
package reasoning

import (
	"strings"
	"unicode/utf8"
)

// Opening is what is known of how the prompt ended.
type Opening int

const (
	// Unknown is a server's prompt, which we do not see.
	Unknown Opening = iota
	// Closed is a prompt that leaves it to the model to open a reasoning tag.
	Closed
	// Open is a prompt that ends inside a reasoning tag.
	Open
)

type tags struct{ open, close string }

var (
	think     = tags{"<think>", "</think>"}
	knownTags = []tags{
		think,
		{"[THINK]", "[/THINK]"}, // Magistral
		{"<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"}, // gpt-oss
	}
)

const space = " \t\r\n"

// Parts is a reply, split. Both texts are valid UTF-8.
type Parts struct {
	Reasoning, Answer string
	// AnswerStart is the answer's byte offset in the raw text, or that text's
	// length if there is no answer yet.
	AnswerStart int
}

// Split separates raw model output. Only a tag at the very start opens
// reasoning, so one that the answer quotes stays text. Until the reply has
// ended, whatever may be the start of a tag is held back.
func Split(raw string, opening Opening, ended bool) Parts {
	start := skipSpace(raw, 0)
	for _, tag := range knownTags {
		if strings.HasPrefix(raw[start:], tag.open) {
			return inside(raw, start+len(tag.open), tag.close, ended)
		}
		if !ended && strings.HasPrefix(tag.open, raw[start:]) {
			return Parts{AnswerStart: len(raw)}
		}
	}
	if opening == Open || opening == Unknown && closesUnopened(raw) {
		return inside(raw, start, think.close, ended)
	}
	return Parts{Answer: validUTF8(raw[start:]), AnswerStart: start}
}

// closesUnopened detects a server whose template opened the tag: the text has
// a closing tag with no opening one before it, and not in code or in a sentence.
func closesUnopened(raw string) bool {
	before, after, found := strings.Cut(raw, think.close)
	inCode := strings.Count(before, "`")%2 == 1 || strings.Count(before, "~~~")%2 == 1
	inSentence := strings.TrimRight(before, ` "'“‘(*`) != before && !strings.HasPrefix(after, "\n")
	return found && !inCode && !inSentence && !strings.Contains(before, think.open)
}

func inside(raw string, from int, closing string, ended bool) Parts {
	thought, _, closed := strings.Cut(raw[from:], closing)
	answerStart := len(raw)
	if closed {
		answerStart = skipSpace(raw, from+len(thought)+len(closing))
	} else if !ended {
		thought = trimPartial(thought, closing)
	}
	return Parts{Reasoning: strings.Trim(validUTF8(thought), space), Answer: validUTF8(raw[answerStart:]), AnswerStart: answerStart}
}

func skipSpace(text string, from int) int {
	return len(text) - len(strings.TrimLeft(text[from:], space))
}

func trimPartial(text, tag string) string {
	for length := len(tag) - 1; length > 0; length-- {
		if trimmed, found := strings.CutSuffix(text, tag[:length]); found {
			return trimmed
		}
	}
	return text
}

// validUTF8 drops a character that the last token left unfinished, and replaces
// any other invalid bytes.
func validUTF8(text string) string {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRuneInString(text[i:]) {
				text = text[:i]
			}
			break
		}
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

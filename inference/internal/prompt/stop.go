package prompt

import "bytes"

// Stopper watches a reply for a stop text that may span several tokens.
type Stopper struct {
	Stop string // empty never stops
	held []byte
}

// Push takes a token's piece and returns the bytes that are sure not to belong
// to the stop text. With last set it holds nothing back.
func (s *Stopper) Push(piece []byte, last bool) (release []byte, stopped bool) {
	if s.Stop == "" {
		return piece, false
	}
	text := append(bytes.Clone(s.held), piece...)
	if before, _, found := bytes.Cut(text, []byte(s.Stop)); found {
		return before, true
	}
	keep := 0
	if !last {
		keep = min(len(text), len(s.Stop)-1)
	}
	for keep > 0 && !bytes.HasSuffix(text, []byte(s.Stop[:keep])) {
		keep--
	}
	s.held = text[len(text)-keep:]
	return text[:len(text)-keep], false
}

package transcript

import (
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"

	"tokgauge/ui/internal/look"
)

// maxHighlightBytes bounds the lexing done for each frame of a growing block.
const maxHighlightBytes = 32 << 10

// lexersByName spares chroma's own look-up, which for an unknown name, such as
// each prefix of one that is being streamed, tries every file pattern.
var lexersByName = sync.OnceValue(func() map[string]chroma.Lexer {
	byName := map[string]chroma.Lexer{}
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		for _, name := range append([]string{lexer.Config().Name}, lexer.Config().Aliases...) {
			byName[strings.ToLower(name)] = lexer
		}
	}
	return byName
})

// highlight colours code in a known language, and leaves any other plain.
func highlight(language, code string) []piece {
	plain := []piece{{text: code, font: codeFont}}
	lexer := lexersByName()[strings.ToLower(language)]
	if lexer == nil || len(code) > maxHighlightBytes {
		return plain
	}
	tokens, err := lexer.Tokenise(nil, code)
	if err != nil {
		return plain
	}
	var pieces []piece
	for token := range tokens.Stdlib() {
		font := codeFont.In(colorOf(token.Type))
		if last := len(pieces) - 1; last >= 0 && (pieces[last].font == font || strings.TrimSpace(token.Value) == "") {
			pieces[last].text += token.Value
		} else {
			pieces = append(pieces, piece{text: token.Value, font: font})
		}
	}
	if last := len(pieces) - 1; last >= 0 { // some lexers add a final line break
		pieces[last].text = strings.TrimSuffix(pieces[last].text, "\n")
	}
	return pieces
}

func colorOf(kind chroma.TokenType) look.Role {
	switch {
	case kind.InCategory(chroma.Keyword), kind == chroma.NameBuiltin, kind == chroma.NameTag:
		return look.Accent
	case kind.InSubCategory(chroma.LiteralString), kind == chroma.GenericInserted:
		return look.Good
	case kind.InSubCategory(chroma.LiteralNumber), kind == chroma.NameDecorator:
		return look.Warn
	case kind == chroma.GenericDeleted:
		return look.Bad
	case kind.InCategory(chroma.Comment):
		return look.Muted
	}
	return look.Text
}

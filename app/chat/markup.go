package chat

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

var markupEscaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`, "#", `\#`, "~", `\~`)

// literal makes plain text show as typed.
func literal(plain string) string { return markupEscaper.Replace(plain) }

// inert keeps Markdown's formatting, but makes its HTML text and its images
// links, so that opening an export runs and fetches nothing. It also closes a
// code fence that a cut reply left open, which would swallow what follows.
func inert(markdown string) string {
	source := []byte(markdown)
	code, openFence := findCode(source)
	var out strings.Builder
	for i, char := range source {
		opensMarkup := char == '<' || char == '!' && i+1 < len(source) && source[i+1] == '['
		if opensMarkup && !code[i] && !isEscaped(source[:i]) {
			out.WriteByte('\\')
		}
		out.WriteByte(char)
	}
	if openFence != "" {
		out.WriteString("\n" + openFence)
	}
	return out.String()
}

func isEscaped(before []byte) (escaped bool) {
	for _, char := range slices.Backward(before) {
		if char != '\\' {
			break
		}
		escaped = !escaped
	}
	return escaped
}

// findCode marks the bytes that lie in code, and returns the fence that would
// close a code block left open at the end.
func findCode(source []byte) (code []bool, openFence string) {
	// A paragraph that is added at the end lands inside an open block.
	probed := append(slices.Clone(source), "\n\nend"...)
	code = make([]bool, len(probed))
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			code[i] = true
		}
	}
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(probed)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			for i := range node.Lines().Len() {
				mark(node.Lines().At(i))
			}
			if code[len(code)-1] && openFence == "" {
				openFence = fenceBefore(probed[:node.Lines().At(0).Start])
			}
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				mark(node.Segment)
			}
		}
		return ast.WalkContinue, nil // the walk cannot fail
	})
	return code, openFence
}

// fenceBefore returns the run of backticks or tildes that starts the last whole line.
func fenceBefore(source []byte) string {
	lines := strings.TrimSuffix(strings.TrimRight(string(source), " "), "\n")
	line := strings.TrimLeft(lines[strings.LastIndexByte(lines, '\n')+1:], " ")
	return line[:len(line)-len(strings.TrimLeft(line, "`~"))]
}

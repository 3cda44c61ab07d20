package cli

import (
	"io"
	"strings"

	"tokgauge/app/chat"
)

// replyView streams a reply: the answer on standard output, so that it can be
// piped, and reasoning and progress on standard error.
type replyView struct {
	*session
	reply             *chat.Reply
	progress          progressLine
	answer, reasoning string // as printed so far
}

func (v *replyView) show() {
	if progress := v.reply.Progress(); progress.Stage != chat.StageWriting {
		v.progress.show(progress)
		return
	}
	v.progress.clear()
	if v.json {
		return
	}
	answer, reasoning := v.reply.Text()
	if v.answer == "" {
		if v.reasoning == "" && reasoning != "" {
			write(v.Stderr, "Thinking: ")
		}
		extend(v.Stderr, &v.reasoning, reasoning)
		if v.reasoning != "" && answer != "" {
			write(v.Stderr, "\n\n")
		}
	}
	extend(v.Stdout, &v.answer, answer)
}

// extend prints what text adds to printed. A server's text can turn out to
// have been reasoning, and then the real answer starts on a new line.
func extend(w io.Writer, printed *string, text string) {
	added, continues := strings.CutPrefix(text, *printed)
	if !continues {
		added = "\n\n" + text
	}
	if added != "" {
		write(w, added)
	}
	*printed = text
}

func (v *replyView) finish() {
	v.progress.clear()
	if v.answer != "" && !strings.HasSuffix(v.answer, "\n") {
		write(v.Stdout, "\n")
	} else if v.answer == "" && v.reasoning != "" {
		write(v.Stderr, "\n")
	}
}

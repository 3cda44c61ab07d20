package chat

import (
	"slices"
	"strings"

	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/inference"
)

// turn is a question with its answer. The last turn has no answer yet.
type turn struct {
	question, answer string
	firstID          int64 // of its first message
}

// turnsOf pairs a thread's messages. Questions whose reply gave no text join
// the next question, since many templates insist that roles alternate. One
// that never fitted the context is left out, or it would block the chat.
func turnsOf(thread []store.Message) []turn {
	var turns []turn
	var open turn
	for i, message := range thread {
		switch {
		case message.Role == inference.User && i+1 < len(thread) && thread[i+1].Run != nil && thread[i+1].Run.Overflowed:
		case message.Role == inference.User && open.question == "":
			open = turn{question: message.Text, firstID: message.ID}
		case message.Role == inference.User:
			open.question += "\n\n" + message.Text
		case strings.TrimSpace(message.Text) != "":
			open.answer = message.Text
			turns, open = append(turns, open), turn{}
		}
	}
	return append(turns, open)
}

func messagesOf(system string, turns []turn) []inference.Message {
	var messages []inference.Message
	if strings.TrimSpace(system) != "" {
		messages = append(messages, inference.Message{Role: inference.System, Content: system})
	}
	for _, t := range turns {
		messages = append(messages, inference.Message{Role: inference.User, Content: t.question})
		if t.answer != "" {
			messages = append(messages, inference.Message{Role: inference.Assistant, Content: t.answer})
		}
	}
	return messages
}

// turnsToDrop takes about a third of the text. Each cut makes the model read
// all the rest again, so it is better made seldom than small.
func turnsToDrop(turns []turn) (count int) {
	total := 0
	for _, t := range turns {
		total += len(t.question) + len(t.answer)
	}
	for freed := 0; count < len(turns)-1 && freed <= total/3; count++ {
		freed += len(turns[count].question) + len(turns[count].answer)
	}
	return count
}

// droppedBefore keeps the previous reply's cut while the model and context are
// the same, so that the prompt still starts with what is cached.
func droppedBefore(thread []store.Message, now readout.Run) int {
	for _, message := range slices.Backward(thread) {
		if run := message.Run; run != nil && run.OutputTokens > 0 {
			if run.Model == now.Model && run.ContextTokens == now.ContextTokens {
				return run.DroppedTurns
			}
			break
		}
	}
	return 0
}

// FirstRemembered returns the ID of the oldest message that the model saw for
// the thread's last reply, or 0 if it saw them all.
func FirstRemembered(thread []store.Message) int64 {
	if len(thread) == 0 {
		return 0
	}
	run, turns := thread[len(thread)-1].Run, turnsOf(thread[:len(thread)-1])
	if run == nil || run.DroppedTurns == 0 || run.DroppedTurns >= len(turns) {
		return 0
	}
	return turns[run.DroppedTurns].firstID
}

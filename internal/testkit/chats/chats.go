// Package chats fills a database for the benchmarks of scale. It is apart from
// testkit, which the tests of the store itself import.
package chats

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/internal/testkit"
)

// answer is about 900 bytes, as a usual reply is.
var answer = strings.Repeat("Here is a **paragraph** of an answer, with `code` and enough words to wrap. ", 10) +
	"\n\n- one point\n- another\n\n```go\nfunc double(n int) int {\n\treturn 2 * n\n}\n```"

// Fill saves chats with that many messages each, and returns the last one's ID.
func Fill(tb testing.TB, db *store.Store, chats, messages int) (lastID int64) {
	var thread []store.Message
	for turn := range messages / 2 {
		run := readout.Run{Model: testkit.ScriptedModel, Status: readout.Complete, FirstToken: new(time.Second), Speed: new(50.0), OutputTokens: 220}
		thread = append(thread, store.Message{Role: inference.User, Text: fmt.Sprintf("What about question %d?", turn)},
			store.Message{Role: inference.Assistant, Text: fmt.Sprintf("Answer %d. %s", turn, answer), Run: &run})
	}
	for number := range chats {
		chat, err := db.Append(store.Chat{Title: fmt.Sprint("Chat ", number), Model: testkit.ScriptedModel}, 0, thread...)
		if err != nil {
			tb.Fatal(err)
		}
		lastID = chat.ID
	}
	return lastID
}

package bench

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"tokgauge/app/store"
	"tokgauge/internal/textfile"
)

// ChatText is the saved chats, latest first, as a text to measure quality on.
func ChatText(db *store.Store) (string, error) {
	chats, err := db.Chats("")
	var text strings.Builder
	for i := 0; i < len(chats) && text.Len() < maxTextBytes && err == nil; i++ {
		var thread []store.Message
		thread, err = db.Thread(chats[i].ID)
		for _, message := range thread {
			text.WriteString(message.Text + "\n\n")
		}
	}
	if err == nil && strings.TrimSpace(text.String()) == "" {
		err = errors.New("there are no saved chats to measure quality on; use the bundled text or a file")
	}
	return text.String(), err
}

// FileText reads a text to measure quality on.
func FileText(path string) (string, error) {
	text, err := textfile.Open(path)
	if err == nil && text == "" {
		err = fmt.Errorf("the file %s is empty; pick one with a few pages of text", filepath.Base(path))
	}
	return text, err
}

package ui

import (
	"strings"

	"tokgauge/app/store"
)

// maxTypedBytes is what the message field holds. Fyne wraps all of a field's
// text again for each key, so a longer paste would freeze the window.
const maxTypedBytes = 8000

// draft is a message that is being written.
type draft struct {
	// attached is sent below typed, and stays out of the field.
	typed, attached string
	// editing is the question being rewritten, and setAside the text that it displaced.
	editing  *store.Message
	setAside string
}

// draftOf keeps a long text's first paragraph in the field, if that is short.
func draftOf(text string) draft {
	if len(text) <= maxTypedBytes {
		return draft{typed: text}
	}
	if first, rest, found := strings.Cut(text, "\n\n"); found && len(first) <= maxTypedBytes {
		return draft{typed: first, attached: rest}
	}
	return draft{attached: text}
}

func (d draft) text() string { return paragraphs(d.typed, d.attached) }

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

func (c *chatScreen) loadDrafts() {
	for id, text := range store.Drafts.Get(c.w.app.Store) {
		c.drafts[id] = draftOf(text)
	}
	c.composer.set(c.drafts[0])
}

// saveDrafts keeps unsent text for the next start. An edit becomes part of the draft.
func (c *chatScreen) saveDrafts() error {
	c.drafts[c.current.ID] = c.composer.draft
	texts := map[int64]string{}
	for id, d := range c.drafts {
		if text := paragraphs(d.setAside, d.text()); text != "" {
			texts[id] = text
		}
	}
	return store.Drafts.Set(c.w.app.Store, texts)
}

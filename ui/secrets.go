package ui

import (
	"context"
	"strings"

	"fyne.io/fyne/v2"

	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
)

// withSecret gives use a stored key or token, or nothing if the keyring withholds it. The keyring
// waits for as long as it asks for its password, so it is always called in the background.
func withSecret(sh shell, stored string, use func(secret string)) {
	sh.inBackground(func(ctx context.Context) func() {
		secret, err := store.Reveal(ctx, stored)
		return func() {
			sh.report(err)
			use(secret)
		}
	})
}

// changeSecret runs a change that may reach the keyring, and then done.
func changeSecret(sh shell, change func() error, done func()) {
	sh.inBackground(func(context.Context) func() {
		err := change()
		return func() {
			sh.report(err)
			done()
		}
	})
}

func (s *settingsScreen) hubTokenChoice() fyne.CanvasObject {
	status := kit.NewParagraph(kit.Normal, describeHubToken(s.store))
	save := func(token string) {
		changeSecret(s, func() error { return s.store.SetHubToken(token) }, func() {
			status.Set(describeHubToken(s.store))
			s.relayout()
		})
	}
	edit := func(token string) {
		field := kit.NewEntry("hf_…", false)
		field.Password = true
		field.SetTextAtEnd(token)
		ask(s, question{title: "Hugging Face token", accept: "Save", width: 480, fields: []*kit.Entry{field},
			content:  kit.Column(6, field, kit.NewParagraph(kit.Note, "Save it empty to have the token forgotten.")),
			onAccept: func() error { return nil },
			then:     func() { save(strings.TrimSpace(field.Text)) }})
	}
	return kit.Spread(kit.Middle(status), kit.NewLink(kit.Action, "Change…", func() { withSecret(s, store.HubToken.Get(s.store), edit) }))
}

func describeHubToken(db *store.Store) string {
	switch token := store.HubToken.Get(db); {
	case store.InKeyring(token):
		return "A Hugging Face token for gated repositories is saved in the system's keyring."
	case token != "":
		return "A Hugging Face token is saved in your data folder, unencrypted. Saving it again moves it to the system's keyring, if there is one."
	}
	return "Gated repositories need a Hugging Face token. Save one here, unless Hugging Face's own tools have yours."
}

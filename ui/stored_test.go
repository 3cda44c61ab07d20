package ui

import (
	"database/sql"
	"path/filepath"
	"testing"

	"fyne.io/fyne/v2/storage"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/store"
	"tokgauge/internal/testkit"
)

func TestAWindowKeepsAnotherWindowsDrafts(t *testing.T) {
	u := openWindow(t)
	others := map[int64]string{0: "theirs", 7: "elsewhere"}
	require.NoError(t, store.Drafts.Set(u.app.Store, others))
	saved := func() map[int64]string {
		require.NoError(t, u.chat.saveDrafts(u.chat.draftsToStore()))
		return store.Drafts.Get(u.app.Store)
	}
	assert.Equal(t, others, saved())
	test.Type(u.chat.composer.entry, "mine")
	assert.Equal(t, map[int64]string{0: "theirs\n\nmine", 7: "elsewhere"}, saved())
	test.Type(u.chat.composer.entry, " too")
	assert.Equal(t, "theirs\n\nmine too", saved()[0])
	u.chat.composer.set(draft{})
	assert.Equal(t, others, saved())
}

func TestOneWindowsDraftIsStoredAsTyped(t *testing.T) {
	texts := []string{"", "a", "a\n\n", "\n\na\n\n\nb\n", "\n\n"}
	for _, before := range texts {
		for _, now := range texts {
			assert.Equal(t, now, mergeDraft(before, before, now))
		}
	}
}

func TestTheWindowTellsOfARowThatItFindsDamaged(t *testing.T) {
	u := openWindow(t)
	go u.chat.keepReportingDamage(u.ctx)
	raw, err := sql.Open("sqlite3", filepath.Join(u.app.Home, "tokgauge.db"))
	require.NoError(t, err)
	for i, title := range []string{"Lisbon", "Porto"} {
		chat, err := u.app.Store.Append(store.Chat{Title: title}, 0, store.Message{})
		require.NoError(t, err)
		_, err = raw.Exec("UPDATE chats SET options = '{' WHERE id = ?", chat.ID)
		require.NoError(t, err)

		u.chat.list.reload()
		assert.Len(t, u.chat.list.chats, i+1)
		u.awaitText(`the options of the chat "` + title + `". That is set aside`)
	}
	assert.Contains(t, u.chat.problem.text.String(), "Lisbon", "the first notice was not dismissed")
	require.NoError(t, raw.Close())
}

func TestChoosingAFileToSaveOverDoesNotEmptyIt(t *testing.T) {
	u := openWindow(t)
	saveFile(u, "any.md", nil)
	path := testkit.Put(t, filepath.Join(t.TempDir(), "mine.md"), []byte("old"))
	file, err := storage.Writer(storage.NewFileURI(path)) // as the dialog does
	require.NoError(t, err)
	_, err = file.Write([]byte("new"))
	require.NoError(t, err)
	assert.Equal(t, "old", string(testkit.Content(t, path)))
	require.NoError(t, file.Close())
	assert.Equal(t, "new", string(testkit.Content(t, path)))
}

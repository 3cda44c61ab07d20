package ui

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"

	"tokgauge/app/store"
	"tokgauge/internal/testkit"
)

// openWithKeyring returns a window whose keyring is in memory.
func openWithKeyring(t *testing.T) *user {
	keyring.MockInit()
	newHome(t)
	t.Setenv("TOKGAUGE_KEYRING", "")
	return reopenWindow(t)
}

func (u *user) database() string {
	return string(testkit.Content(u.t, filepath.Join(u.app.Home, "tokgauge.db")))
}

func TestASavedTokenIsEditedIntoTheKeyring(t *testing.T) {
	u := openWithKeyring(t)
	require.NoError(t, store.HubToken.Set(u.app.Store, "hf_released"))
	u.tap("Settings")
	for _, typed := range []string{"1", "2"} {
		u.tap("Change…")
		u.enter(typed)
	}
	assert.Contains(t, u.text(), "is saved in the system's keyring")
	token, err := store.Reveal(t.Context(), store.HubToken.Get(u.app.Store))
	require.NoError(t, err)
	assert.Equal(t, "hf_released12", token)
	assert.NotRegexp(t, "hf_released", u.database())

	keyring.MockInitWithError(assert.AnError)
	u.tap("Change…")
	u.tap("Cancel")
	assert.Contains(t, u.text(), "unlock the keyring")
}

func TestAServersKeyIsKeptInTheKeyringAndSentFromThere(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v1/models":
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer sesame":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(w, `{"data":[{"id":"big"}]}`)
		}
	}))
	defer server.Close()
	u := openWithKeyring(t)
	u.navigate(modelsRoute{tab: tabServers})
	u.tap("Add a server")
	u.enter("box", server.URL, "ses")
	assert.Contains(t, u.text(), "save the server with its key under Models.")
	u.enter("ame")
	for _, action := range [][]string{{"Refresh"}, {"Edit…", "Save"}} {
		for _, text := range action {
			u.tap(text)
		}
		assert.Regexp(t, "key in the system's keyring", u.text())
		assert.Empty(t, u.current.screen.base().problem.text.String())
	}
	assert.NotRegexp(t, "sesame", u.database())

	saved, _ := u.app.Library.SavedServer("box")
	u.tap("Remove…")
	u.tap("Remove")
	_, err := store.Reveal(t.Context(), saved.Key)
	assert.ErrorIs(t, err, keyring.ErrNotFound)
}

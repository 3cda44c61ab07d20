package library

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAddressReadsAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]string{
		"box:8080": "http://box:8080", "  http://box:8080/  ": "http://box:8080", "box:8080/v1": "http://box:8080", "HTTP://box:8080/v1/": "http://box:8080",
		"https://box/llm/v1/chat/completions": "https://box/llm", "[::1]:8000": "http://[::1]:8000", "box/api/v1": "http://box/api",
	} {
		address, err := parseAddress(typed, false)
		require.NoError(t, err, typed)
		assert.Equal(t, want, address.String())
	}
	for typed, want := range map[string]string{"box": "http://box:11434", "http://box": "http://box", "box:1/api/": "http://box:1"} {
		address, err := parseAddress(typed, true)
		require.NoError(t, err, typed)
		assert.Equal(t, want, address.String())
	}
	for _, typed := range []string{"", "ftp://box", "box:port", "http://me:secret@box", "box?key=secret"} {
		_, err := parseAddress(typed, false)
		require.Error(t, err, typed)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAServerIsAskedSavedAndFoundByName(t *testing.T) {
	l := newLibrary(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/v1/models":
			_, _ = w.Write([]byte(`{"data":[{"id":"org/a|b"}]}`))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	_, err := AskServer(t.Context(), "Box", server.URL, "wrong")
	require.ErrorContains(t, err, "wants a valid key")

	answered, err := AskServer(t.Context(), "Box", server.URL+"/v1/", " secret\n")
	require.NoError(t, err)
	require.NoError(t, l.SaveServer(answered))
	assert.Equal(t, "secret", l.SavedKey("box", server.URL+"/"))
	assert.Empty(t, l.SavedKey("box", "elsewhere:8080"))
	for _, named := range []string{"box", ""} {
		model, err := l.Resolve("openai:org/a|b", named)
		require.NoError(t, err)
		assert.Equal(t, []string{"openai:org/a|b", "Box"}, []string{model.Name(), model.Server()})
	}
	require.NoError(t, l.RemoveServer("BOX"))
	assert.Empty(t, l.ServerModels())
}

func FuzzParseAddress(f *testing.F) {
	f.Add("https://user:key@[::1]:80/a/v1/chat/completions?x", false)
	f.Add(" gpu-box/api/ ", true)
	f.Fuzz(func(t *testing.T, typed string, isOllama bool) {
		if address, err := parseAddress(typed, isOllama); err == nil {
			stored, err := url.Parse(address.String())
			require.NoError(t, err)
			assert.Equal(t, &url.URL{Scheme: address.Scheme, Host: address.Host, Path: stored.Path, RawPath: stored.RawPath}, stored)
		}
	})
}

package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPostIsRepeatedWhenTheServerHadClosedItsConnection(t *testing.T) {
	var used sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		assert.NotContains(t, r.Header, "Idempotency-Key")
		_, _ = w.Write(body)
	}))
	defer server.Close()
	for range 3 {
		response, err := (&http.Client{Transport: Bearer{}}).Post(server.URL, "text/plain", strings.NewReader("question"))
		require.NoError(t, err)
		echo, _ := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, "question", string(echo))
	}
}

package testkit

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Hub is a local model hub with one repository, HubRepo. It lists two files to a page.
type Hub struct {
	*httptest.Server
	Files map[string][]byte
	// Fault, if set, sees each request first, and reports whether it has answered it.
	Fault func(http.ResponseWriter, *http.Request) bool
}

// HubRepo is the repository of a Hub.
const HubRepo = "owner/Tiny-GGUF"

// StartHub serves on loopback until the test ends.
func StartHub(tb testing.TB, files map[string][]byte) *Hub {
	h, mux := &Hub{Files: files}, http.NewServeMux()
	mux.HandleFunc("/api/models", func(w http.ResponseWriter, r *http.Request) {
		hits := "[]"
		if strings.Contains(strings.ToLower(HubRepo), r.FormValue("search")) {
			hits = `[{"id":"` + HubRepo + `","downloads":1234}]`
		}
		Stream{writer: w}.Raw(hits)
	})
	mux.HandleFunc("/api/models/"+HubRepo+"/tree/{revision}", h.list)
	mux.HandleFunc("/"+HubRepo+"/resolve/{revision}/{path...}", func(w http.ResponseWriter, r *http.Request) {
		content, found := h.Files[r.PathValue("path")]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Repo-Commit", "c0ffee")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Error-Code", "RepoNotFound")
		w.WriteHeader(http.StatusUnauthorized)
	})
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.Fault == nil || !h.Fault(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(h.Close)
	return h
}

func (h *Hub) list(w http.ResponseWriter, r *http.Request) {
	from, _ := strconv.Atoi(r.FormValue("cursor")) // 0 on the first page
	names := slices.Sorted(maps.Keys(h.Files))[from:]
	if len(names) > 2 {
		names = names[:2]
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?cursor=%d>; rel="next"`, h.URL, r.URL.Path, from+2))
	}
	var entries []string
	for _, name := range names {
		quoted, _ := json.Marshal(name) // a string always marshals
		entries = append(entries, fmt.Sprintf(`{"type":"file","path":%s,"size":%d,"lfs":{"oid":"%x"}}`, quoted, len(h.Files[name]), sha256.Sum256(h.Files[name])))
	}
	Stream{writer: w}.Raw("[" + strings.Join(entries, ",") + "]")
}

// Content returns a file's bytes.
func Content(tb testing.TB, path string) []byte {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return content
}

// Put writes a file with the folders above it, and returns its path.
func Put(tb testing.TB, path string, content []byte) string {
	tb.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // the write reports it
	if err := os.WriteFile(path, content, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// SmallModel is the content of a SmallGGUF.
func SmallModel(tb testing.TB, architecture string) []byte {
	return Content(tb, SmallGGUF(tb, filepath.Join(tb.TempDir(), "model"), architecture))
}

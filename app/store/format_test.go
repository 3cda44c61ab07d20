package store

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFormatOneOpensWhole(t *testing.T) {
	dump, err := os.ReadFile("testdata/format-1.sql")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "db")
	raw, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	_, err = raw.Exec(string(dump))
	require.NoError(t, err)
	var storedRun string
	require.NoError(t, raw.QueryRow("SELECT run FROM messages WHERE id = 2").Scan(&storedRun))
	require.NoError(t, raw.Close())

	s := openAt(t, path)
	chats, err := s.Chats("")
	require.NoError(t, err)
	assert.Equal(t, []Chat{{ID: 1, Title: "How do I reverse a slice in place in Go?", Model: "ollama:llama3.1:8b"}}, chats)
	assert.Equal(t, "light", Theme.Get(s))
	assert.Positive(t, RAMBandwidth.Get(s).BytesPerSecond)

	require.NoError(t, s.ShowVersion(1, 2))
	thread, err := s.Thread(1)
	require.NoError(t, err)
	require.Len(t, thread, 2)
	assert.Equal(t, []int64{2, 3}, thread[1].Versions)
	assert.Contains(t, thread[1].Text, "😀 你好世界")
	assert.Contains(t, thread[1].Reasoning, "standard library")
	run, err := json.Marshal(thread[1].Run)
	require.NoError(t, err)
	assert.JSONEq(t, storedRun, string(run), "no stored figure may be lost")
}

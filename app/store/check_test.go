package store

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tokgauge/internal/testkit"
)

func TestTheQuickSearchForLostLinksMissesNone(t *testing.T) {
	const plainSearch = `SELECT
		EXISTS (SELECT 1 FROM messages AS m WHERE chat_id NOT IN (SELECT id FROM chats) OR ` + lostParent + `)
		OR EXISTS (SELECT 1 FROM chats WHERE id IN (SELECT chat_id FROM messages) AND NOT EXISTS (
			SELECT 1 FROM messages AS leaf WHERE id = leaf_id AND chat_id = chats.id
			AND NOT EXISTS (SELECT 1 FROM messages WHERE chat_id = chats.id AND id > leaf.id AND parent_id = leaf.id)))`
	db, err := sql.Open(driverName, ":memory:")
	require.NoError(t, err)
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	_, err = db.Exec(migrations[0])
	require.NoError(t, err)
	verdicts := map[bool]int{}
	testkit.CheckSeeded(t, func(t *rapid.T) {
		_, err := db.Exec(`DELETE FROM messages; DELETE FROM chats;
			INSERT INTO chats VALUES (1, '', '', '{}', 3, 0), (2, '', '', '{}', 5, 0), (3, '', '', '{}', 0, 0);
			INSERT INTO messages SELECT *, '', '', '', NULL, 0 FROM (VALUES (1, 1, 0), (2, 1, 1), (3, 1, 0), (4, 2, 0), (5, 2, 4))`)
		require.NoError(t, err)
		number, columns := rapid.IntRange(-1, 6), rapid.SampledFrom([]string{"messages SET parent_id", "messages SET chat_id", "messages SET id", "chats SET leaf_id"})
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			_, err = db.Exec("UPDATE OR IGNORE "+columns.Draw(t, "column")+" = ? WHERE id = ?", number.Draw(t, "value"), rapid.IntRange(1, 5).Draw(t, "row"))
			require.NoError(t, err)
		}
		var want, got bool
		require.NoError(t, db.QueryRow(plainSearch).Scan(&want))
		require.NoError(t, db.QueryRow(hasLostLinks).Scan(&got))
		require.Equal(t, want, got)
		verdicts[got]++
	})
	require.Len(t, verdicts, 2)
}

package store

import (
	"cmp"
	"database/sql"
	"errors"
	"io"
	"os"
)

// implausibleFormat is beyond any that a TokGauge will write, so it is damage.
const implausibleFormat = 128

// layout lists the columns and references of our tables.
const layout = `
	WITH ours AS (SELECT name FROM sqlite_master WHERE name IN ('chats', 'messages', 'attachments', 'settings', 'benchmarks', 'predictions', 'requests', 'sqlite_sequence'))
	SELECT coalesce(group_concat(line, ', ' ORDER BY line), '') FROM (
		SELECT concat_ws(' ', ours.name, c.cid, c.name, c.type, c."notnull", c.pk) AS line FROM ours, pragma_table_info(ours.name) AS c
		UNION ALL
		SELECT concat_ws(' ', ours.name, k."table", k.on_delete) FROM ours, pragma_foreign_key_list(ours.name) AS k)`

// The links that would hide messages. A first message's parent is 0, or one that
// another program had deleted with its chat.
const (
	lostParent = `
		NOT EXISTS (SELECT 1 FROM messages WHERE id = m.parent_id AND chat_id = m.chat_id AND id < m.id)
		AND (m.parent_id >= m.id OR m.parent_id != (SELECT parent_id FROM messages WHERE chat_id = m.chat_id ORDER BY id LIMIT 1))`
	lostLeaf = `
		leaf_id != (SELECT max(id) FROM messages WHERE chat_id = chats.id)
		AND (NOT EXISTS (SELECT 1 FROM messages WHERE id = leaf_id AND chat_id = chats.id)
			OR EXISTS (SELECT 1 FROM messages WHERE chat_id = chats.id AND id > leaf_id AND parent_id = leaf_id))`
	hasLostLinks = `SELECT
		EXISTS (SELECT 1 FROM messages AS m WHERE chat_id NOT IN (SELECT id FROM chats) OR ` + lostParent + `)
		OR EXISTS (SELECT 1 FROM chats WHERE ` + lostLeaf + `)`
)

// check returns the database's format, or errDamaged if its structure is. Both
// of its parts read every message, so they run side by side.
func (s *Store) check(source string) (version int, err error) {
	// The first read undoes a killed program's last write, and a second connection might not wait that long.
	if _, err := formatOf(s.db.QueryRow); err != nil {
		return 0, err
	}
	checked := make(chan error)
	go func() { checked <- checkPages(source) }()
	version, err = s.checkTables()
	return version, cmp.Or(<-checked, err)
}

// checkPages is SQLite's own check, on a connection of its own.
func checkPages(source string) error {
	db, err := sql.Open(driverName, source)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // it only read
	var verdict string
	err = db.QueryRow("PRAGMA integrity_check(1)").Scan(&verdict)
	if err == nil && verdict != "ok" {
		return errDamaged
	}
	return err
}

// checkTables reads in one transaction, as another program may be migrating the database.
func (s *Store) checkTables() (version int, err error) {
	if _, err := s.db.Exec("BEGIN DEFERRED"); err != nil { // Begin would take the lock for writing
		return 0, err
	}
	defer func() { _, _ = s.db.Exec("ROLLBACK") }() // it only read
	version, err = formatOf(s.db.QueryRow)
	if err != nil {
		return 0, err
	}
	err = checkLayout(s.db, version)
	if err != nil || version == 0 {
		return version, err
	}
	var lost bool
	if err := s.db.QueryRow(hasLostLinks).Scan(&lost); err != nil {
		return 0, err
	}
	if lost {
		return 0, errDamaged
	}
	return version, nil
}

// checkLayout compares the tables with those of a new database of that format.
func checkLayout(db *sql.DB, version int) error {
	model, err := sql.Open(driverName, ":memory:")
	if err != nil {
		return err
	}
	defer func() { _ = model.Close() }() // it is in memory
	model.SetMaxOpenConns(1)
	for _, migration := range migrations[:version] {
		if _, err := model.Exec(migration); err != nil {
			return err
		}
	}
	var want, got string
	err = errors.Join(model.QueryRow(layout).Scan(&want), db.QueryRow(layout).Scan(&got))
	if err == nil && got != want {
		return errDamaged
	}
	return err
}

func formatOf(query func(string, ...any) *sql.Row) (version int, err error) {
	err = query("PRAGMA user_version").Scan(&version)
	switch {
	case version < 0 || version >= implausibleFormat:
		return 0, errDamaged
	case version > len(migrations):
		return 0, errNewer
	}
	return version, err
}

// hasUnknownVersions reports damage to the header that SQLite would take for the
// work of its own future, and answer by refusing to read or to write.
func hasUnknownVersions(path string) bool {
	const writeVersionAt, schemaFormatAt = 18, 47
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, headerBytes)
	_, err = io.ReadFull(file, header)
	return err == nil && (header[writeVersionAt] > 2 || header[schemaFormatAt] > 4)
}

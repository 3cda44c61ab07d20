// Package store keeps chats, benchmarks, predictions and settings in SQLite. Several
// processes may use one database at once.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mattn/go-sqlite3"
)

const driverName = "sqlite3-tokgauge"

func init() {
	// SQLite's own LIKE folds ASCII only, and gives % and _ a meaning.
	containsFold := func(text, lowerQuery string) bool { return strings.Contains(strings.ToLower(text), lowerQuery) }
	sql.Register(driverName, &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		return conn.RegisterFunc("contains_fold", containsFold, true)
	}})
}

// migrations[n] takes a database from format version n to n+1. A released
// entry never changes.
var migrations = []string{`
	CREATE TABLE chats (
		id         INTEGER PRIMARY KEY AUTOINCREMENT,
		title      TEXT NOT NULL,
		model      TEXT NOT NULL,
		options    TEXT NOT NULL,            -- JSON of Options
		leaf_id    INTEGER NOT NULL,         -- the last message of the thread on show
		updated_ms INTEGER NOT NULL
	);
	CREATE TABLE messages (
		id         INTEGER PRIMARY KEY AUTOINCREMENT,
		chat_id    INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
		parent_id  INTEGER NOT NULL,         -- 0 for a first message
		role       TEXT NOT NULL,
		text       TEXT NOT NULL,
		reasoning  TEXT NOT NULL,
		run        TEXT,                     -- JSON of readout.Run, for replies
		created_ms INTEGER NOT NULL
	);
	CREATE INDEX messages_by_chat ON messages (chat_id);
	CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
`, `
	CREATE TABLE benchmarks (
		id       INTEGER PRIMARY KEY AUTOINCREMENT,
		imported INTEGER NOT NULL,
		report   TEXT NOT NULL               -- JSON of result.Report
	);
`, `
	CREATE TABLE predictions (
		id    INTEGER PRIMARY KEY AUTOINCREMENT,
		model TEXT NOT NULL,                 -- the device and the model, to group by
		trial TEXT NOT NULL                  -- JSON of predict.Trial
	);
`, requestsTable + attachmentsTable}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string // "" for a temporary one
	news chan struct{}

	usesKeyring bool

	telling sync.Mutex
	rescue  string
}

// Open opens or creates the database at path. A damaged file or row is set aside, which Rescue then tells of.
func Open(path string) (*Store, error) {
	s, err := openFile(path)
	if errors.Is(err, errDamaged) {
		s, err = rescue(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the chat database %s cannot be opened: %w", path, err)
	}
	return s, nil
}

func openFile(path string) (*Store, error) {
	// Made here so that it is private; SQLite's side files take the same mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	}
	if hasUnknownVersions(path) {
		return nil, errDamaged
	}
	return open(path, locationOf(path))
}

func locationOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// OpenTemporary returns a store that lives in memory only.
func OpenTemporary() (*Store, error) { return open("", "file::memory:") }

// open keeps SQLite's rollback journal, which holds no lock between transactions.
// A write-ahead log needs one throughout, and a process loses its POSIX locks
// when it closes any handle of the file, as a file dialog does. The next program
// to close the database would then delete the log, and later writes with it.
func open(path, location string) (*Store, error) {
	source := location + "?_busy_timeout=5000&_foreign_keys=on&_txlock=immediate&_secure_delete=on&_synchronous=full"
	db, err := sql.Open(driverName, source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{db: db, path: path, news: make(chan struct{}, 1)}
	if err := s.prepare(source); err != nil {
		_ = db.Close() // the first error is the one to report
		return nil, explain(err)
	}
	return s, nil
}

// prepare writes only to migrate or to set rows aside, so that a database on a
// full or read-only disk can still be read.
func (s *Store) prepare(source string) error {
	version, err := s.check(source)
	if err == nil && version < len(migrations) {
		err = s.transact(migrate)
	}
	if err != nil {
		return err
	}
	damaged, err := s.findDamagedRows()
	s.setAside(damaged)
	return err
}

func migrate(tx *sql.Tx) error {
	version, err := formatOf(tx.QueryRow) // another program may have been first
	if err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		if _, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}

// transact tries a read-only database once more on a new connection, as the user may have mended it, or another program rescued it.
func (s *Store) transact(work func(*sql.Tx) error) error {
	err := s.transactOnce(work)
	if errors.Is(explain(err), errReadOnly) {
		s.db.SetMaxIdleConns(0)
		s.db.SetMaxIdleConns(1)
		err = s.transactOnce(work)
	}
	return err
}

// change runs one statement that writes.
func (s *Store) change(statement string, values ...any) error {
	return saved(s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, values...)
		return err
	}))
}

func (s *Store) transactOnce(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // the first error is the one to report
		return err
	}
	return tx.Commit()
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"tokgauge/internal/units"
)

// rescue renames a damaged database, and puts one with its readable rows in its place.
func rescue(path string) (*Store, error) {
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, errors.New("it is damaged, and its folder is not writable; change the folder's permissions, or set TOKGAUGE_HOME to another")
	}
	defer lock.Close()
	if s, err := openFile(path); !errors.Is(err, errDamaged) { // another program was first
		return s, err
	}
	rescued := path + ".rescued"
	_ = os.Remove(rescued) // of a rescue that was killed
	defer os.Remove(rescued)
	aside := unusedName(path + time.Now().Format(".damaged-2006-01-02-"))
	if err := salvage(path, rescued, aside); err != nil {
		return nil, fmt.Errorf("it is damaged, and a new one cannot be made: %w", explain(err))
	}
	// A link leaves no moment without a database, but not every file system has them.
	if os.Link(path, aside) != nil {
		if err := os.Rename(path, aside); err != nil {
			return nil, err
		}
	}
	_ = os.Rename(path+"-journal", aside+"-journal") // there is seldom one
	if err := os.Rename(rescued, path); err != nil {
		return nil, err
	}
	return openFile(path)
}

func unusedName(prefix string) string {
	for number := 1; ; number++ {
		if _, err := os.Lstat(fmt.Sprint(prefix, number)); err != nil {
			return fmt.Sprint(prefix, number)
		}
	}
}

// rescueNotice waits in the new database until a user has been told, which a shell's completion cannot do.
var rescueNotice = Setting[string]{"rescue_notice"}

// Rescue says what became of a damaged database, to the first program that asks; it is "" otherwise.
func (s *Store) Rescue() string {
	s.telling.Do(func() {
		if s.rescue = rescueNotice.Get(s); s.rescue != "" {
			_ = rescueNotice.Set(s, "") // at worst it is told again
		}
	})
	return s.rescue
}

// mending drops or resets what is no longer JSON, and closes the gaps that lost messages leave in a thread.
const mending = `
	DELETE FROM benchmarks WHERE NOT json_valid(report);
	DELETE FROM predictions WHERE NOT json_valid(trial);
	UPDATE chats SET options = '{}' WHERE NOT json_valid(options);
	UPDATE messages SET run = '{}' WHERE run IS NOT NULL AND NOT json_valid(run);
	INSERT INTO chats SELECT chat_id, 'Rescued chat', '', '{}', 0, max(created_ms) FROM messages
		WHERE chat_id NOT IN (SELECT id FROM chats) GROUP BY chat_id;
	UPDATE messages AS m SET parent_id = (SELECT coalesce(max(id), 0) FROM messages WHERE chat_id = m.chat_id AND id < m.parent_id)
		WHERE parent_id != 0 AND parent_id NOT IN (SELECT id FROM messages);
	UPDATE chats SET leaf_id = (SELECT coalesce(max(id), 0) FROM messages WHERE chat_id = chats.id)
		WHERE leaf_id NOT IN (SELECT id FROM messages);`

// salvage only reads the damaged file, which is to be kept as aside.
func salvage(damaged, target, aside string) error {
	s, err := openFile(target)
	if err != nil {
		return err
	}
	defer s.Close()
	readable := damaged + ".readable"
	defer os.Remove(readable)
	if err := copyWithoutLength(damaged, readable); err != nil {
		return err
	}
	source, err := sql.Open(driverName, locationOf(readable)+"?mode=ro")
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // nothing was written
	var chats int
	err = s.transact(func(tx *sql.Tx) error {
		if _, err := tx.Exec("PRAGMA defer_foreign_keys = on"); err != nil {
			return err
		}
		for _, table := range []string{"chats", "messages", "settings", "benchmarks", "predictions"} {
			if err := copyTable(source, tx, table); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(mending); err != nil {
			return err
		}
		return tx.QueryRow("SELECT count(*) FROM chats").Scan(&chats)
	})
	return cmp.Or(err, rescueNotice.Set(s, fmt.Sprintf("The chat database was damaged, and is kept as %s. A new one holds what could be read of it: %s.", aside, units.Plural(chats, "chat"))))
}

// copyWithoutLength blanks the header's page count, as SQLite reads nothing of a file that is shorter than that.
func copyWithoutLength(source, target string) error {
	const pageCountAt, pageCountBytes = 28, 4
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if len(content) >= pageCountAt+pageCountBytes {
		clear(content[pageCountAt:][:pageCountBytes])
	}
	return os.WriteFile(target, content, 0o600)
}

// copyTable steps over the rows that cannot be read. Its errors are the target's.
func copyTable(source *sql.DB, target *sql.Tx, table string) error {
	const longestGap = 20_000 // rows; beyond it the rest of the table counts as lost
	from, err := source.Prepare("SELECT rowid, * FROM " + table + " WHERE rowid >= ? ORDER BY rowid")
	if err != nil {
		return nil //nolint:nilerr // the table itself is lost, or newer than the file
	}
	defer func() { _ = from.Close() }() // it only read
	for last, gap := int64(0), int64(0); gap < longestGap; gap++ {
		rows, err := from.Query(last + gap)
		if err != nil {
			continue
		}
		reached, err := copyRows(rows, target, table)
		if err != nil || rows.Err() == nil {
			return err
		}
		if reached >= last+gap {
			last, gap = reached, 0
		}
	}
	return nil
}

// copyRows returns the highest rowid that it read.
func copyRows(rows *sql.Rows, target *sql.Tx, table string) (reached int64, err error) {
	defer rows.Close()
	columns, _ := rows.Columns() // fails only once they are closed
	var id int64
	cells := []any{&id}
	for range len(columns) - 1 {
		cells = append(cells, &sql.NullString{}) // each column's affinity makes numbers of them again
	}
	insert := "INSERT OR IGNORE INTO " + table + " VALUES (?" + strings.Repeat(", ?", len(columns)-2) + ")"
	for rows.Next() {
		if rows.Scan(cells...) != nil {
			continue
		}
		if _, err := target.Exec(insert, cells[1:]...); errors.Is(explain(err), errDiskFull) {
			return 0, err
		}
		reached = max(reached, id)
	}
	return reached, nil
}

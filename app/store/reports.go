package store

import (
	"cmp"
	"database/sql"
	"encoding/json"

	"tokgauge/app/result"
)

// Reports lists the saved benchmarks, the latest to be run or imported first.
func (s *Store) Reports() ([]result.Report, error) { return readReports(s.db.Query(allReports)) }

const allReports = "SELECT id, imported, report FROM benchmarks ORDER BY id DESC"

func readReports(rows *sql.Rows, err error) ([]result.Report, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var reports []result.Report
	for rows.Next() {
		var report result.Report
		var text []byte
		if err := rows.Scan(&report.ID, &report.Imported, &text); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(text, &report); err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, rows.Err()
}

// SaveReport inserts a report that has no ID yet and gives it one, and updates any other.
func (s *Store) SaveReport(report *result.Report) error {
	return saved(s.transact(func(tx *sql.Tx) error { return putReport(tx, report) }))
}

func putReport(tx *sql.Tx, report *result.Report) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return tx.QueryRow(`
		INSERT INTO benchmarks (id, imported, report) VALUES (NULLIF(?, 0), ?, ?)
		ON CONFLICT DO UPDATE SET report = excluded.report RETURNING id`, report.ID, report.Imported, string(text)).Scan(&report.ID)
}

// ImportReports saves those results that are not stored yet, and returns the
// reports that now hold them. A result that was imported with fewer samples, as
// from CSV or in the middle of its run, is replaced and counted as completed.
func (s *Store) ImportReports(reports []result.Report) (added []result.Report, completed int, err error) {
	err = s.transact(func(tx *sql.Tx) error {
		stored, err := readReports(tx.Query(allReports)) //nolint:rowserrcheck // readReports checks
		if err != nil {
			return err
		}
		for i := range stored {
			if count := stored[i].CompleteFrom(reports); count > 0 && stored[i].Imported {
				completed, err = completed+count, cmp.Or(err, putReport(tx, &stored[i]))
			}
		}
		added = result.Unseen(reports, stored)
		for i := range added {
			added[i].ID, added[i].Imported = 0, true
			err = cmp.Or(err, putReport(tx, &added[i]))
		}
		return err
	})
	return added, completed, saved(err)
}

// NameMachine changes only the name, as another program may have added rounds since the report was read.
func (s *Store) NameMachine(report result.Report) error {
	return s.change("UPDATE benchmarks SET report = json_set(report, '$.machine.name', NULLIF(?, '')) WHERE id = ?", string(report.Machine.Name), report.ID)
}

// DeleteReport removes a saved benchmark.
func (s *Store) DeleteReport(id int64) error {
	return s.change("DELETE FROM benchmarks WHERE id = ?", id)
}

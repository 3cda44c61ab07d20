package exchange

import (
	"fmt"
	"path/filepath"

	"tokgauge/app/result"
	"tokgauge/app/store"
	"tokgauge/internal/units"
)

// Import saves those results of a file that are new. It returns the reports
// that hold them, and a sentence on what it did.
func Import(db *store.Store, path string) (added []result.Report, done string, err error) {
	reports, err := Read(path)
	var completed int
	if err == nil {
		added, completed, err = db.ImportReports(reports)
	}
	if err != nil {
		return nil, "", err
	}
	count := 0
	for _, report := range added {
		count += len(report.Results)
	}
	if count == 0 && completed > 0 {
		return nil, fmt.Sprintf("Completed %s with the samples in %s.", units.Plural(completed, "saved result"), filepath.Base(path)), nil
	} else if count == 0 {
		return nil, fmt.Sprintf("Nothing was added: the results in %s are here already.", filepath.Base(path)), nil
	}
	return added, fmt.Sprintf("Imported %s from %s.", units.Plural(count, "result"), filepath.Base(path)), nil
}

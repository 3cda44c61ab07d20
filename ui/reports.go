package ui

import (
	"fmt"

	"fyne.io/fyne/v2"

	"tokgauge/app/exchange"
	"tokgauge/app/findings"
	"tokgauge/app/result"
	"tokgauge/ui/internal/kit"
)

// reloadReports reads the saved benchmarks, which the command line adds to as well.
func (w *window) reloadReports() {
	w.inBackground(func() func() {
		reports, err := w.app.Store.Reports()
		return func() {
			if !w.report(err) {
				w.reports = reports
				w.benchmarks.reportsChanged()
				w.machines.refresh()
			}
		}
	})
}

func (w *window) deleteReport(report result.Report) {
	warning := kit.NewParagraph(kit.Body, fmt.Sprintf("The results of %s will be gone for good.", reportLabel(report)))
	w.ask(question{title: "Delete benchmark", accept: "Delete", dangerous: true, width: 440, content: warning, then: w.reloadReports, onAccept: func() error {
		if w.benchmarks.isRunning(report) {
			return errStillRunning
		}
		return w.app.Store.DeleteReport(report.ID)
	}})
}

func (w *window) nameMachine(report result.Report) {
	name := kit.NewEntry(findings.Hardware(report), false)
	name.SetTextAtEnd(string(report.Machine.Name))
	content := kit.Column(8, name, kit.NewParagraph(kit.Note, "The name goes into exports. Without one, the hardware names the machine."))
	w.ask(question{title: "Name the machine", accept: "Save", width: 440, content: content, fields: []*kit.Entry{name}, then: w.reloadReports, onAccept: func() error {
		if w.benchmarks.isRunning(report) {
			return errStillRunning
		}
		report.Machine.SetName(name.Text)
		return w.app.Store.NameMachine(report)
	}})
}

// newExportPicker exports what is on show when an item is chosen.
func (w *window) newExportPicker(shown func() ([]result.Report, findings.Sheet)) (picker *kit.Link) {
	item := func(label string, format exchange.Format, deliver func([]byte, exchange.Format)) *fyne.MenuItem {
		return fyne.NewMenuItem(label, func() {
			reports, sheet := shown()
			if content, err := exchange.Export(format, reports, sheet); !w.report(err) {
				deliver(content, format)
			}
		})
	}
	save := func(content []byte, format exchange.Format) { w.saveFile("tokgauge-results"+string(format), content) }
	copyText := func(content []byte, _ exchange.Format) {
		fyne.CurrentApp().Clipboard().SetContent(string(content))
	}
	picker = newPicker("Export", func() {
		w.showMenu(picker, item("Copy as Markdown, for a forum post", exchange.Markdown, copyText), fyne.NewMenuItemSeparator(),
			item("Result file (JSON), for another TokGauge…", exchange.JSON, save), item("Spreadsheet (CSV)…", exchange.CSV, save),
			item("Markdown…", exchange.Markdown, save), item("Charts (PNG)…", exchange.PNG, save))
	})
	return picker
}

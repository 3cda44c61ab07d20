package ui

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"tokgauge/app/readout"
	"tokgauge/hw"
	"tokgauge/internal/units"
	"tokgauge/ui/internal/chart"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

var feelColors = map[readout.Feel]struct{ text, ground look.Role }{
	readout.Sluggish: {look.Bad, look.BadWash},
	readout.Readable: {look.Warn, look.WarnWash},
	readout.Fluid:    {look.Good, look.GoodWash},
	readout.Fast:     {look.Accent, look.AccentWash},
}

// readoutPanel is the column of gauges beside the chat.
type readoutPanel struct {
	root               *fyne.Container
	speed, feel        *kit.Figure
	chart              *chart.Speed
	timings            []*kit.Figure
	timingGrid         *fyne.Container
	bandwidth, machine kit.FigureList
	machineSection     *fyne.Container
	cardTitle, card    *kit.Text

	// atStart is the machine as the window found it, shown until there is a reply.
	atStart *hw.Sample
	tips    *kit.Tips
	run     readout.Run
}

func newReadoutPanel(tips *kit.Tips) *readoutPanel {
	p := &readoutPanel{
		tips:  tips,
		speed: kit.NewFigure(kit.Headline, tips), feel: kit.NewFigure(kit.Badge, tips), chart: chart.NewSpeed(tips),
		bandwidth: kit.NewFigureList(tips, look.Accent), machine: kit.NewFigureList(tips, look.Good),
		cardTitle: kit.NewParagraph(kit.Normal.Bold(), ""), card: kit.NewParagraph(kit.Note, ""),
	}
	p.timingGrid = container.NewGridWithColumns(2)
	section := func(title string, content fyne.CanvasObject) *fyne.Container {
		return kit.Column(8, kit.NewLine(kit.Heading, title), content)
	}
	p.machineSection = section("MACHINE", p.machine.Container)
	content := kit.Column(22,
		kit.Column(0, kit.NewLine(kit.Heading, "SPEED"), kit.Spread(p.speed, p.feel), kit.Gap(8), p.chart, kit.Gap(12), p.timingGrid),
		section("MEMORY BANDWIDTH", p.bandwidth.Container),
		p.machineSection,
		kit.Card(kit.Fill{Color: look.Raised, Radius: look.Radius}, kit.Pad(12, 14, kit.Column(4, p.cardTitle, p.card))),
	)
	p.root = kit.Card(kit.Fill{Color: look.Side}, container.NewVScroll(container.New(layout.NewCustomPaddedLayout(26, 20, 20, 20), content)))
	return p
}

func (p *readoutPanel) setMachine(sample hw.Sample) {
	sample.CPUBusy = nil // it is that of the start, and would stand until the first reply
	p.atStart = &sample
	p.show(p.run)
}

// show displays a run. The zero Run is the panel before any reply.
func (p *readoutPanel) show(run readout.Run) {
	p.run = run
	rows, cells := len(p.bandwidth.Objects), len(p.timingGrid.Objects)
	// A figure that is still to come is not the same as one that is unknown.
	pending := run.FirstToken == nil || run.LiveSpeed != nil
	dash := func(figure readout.Figure) readout.Figure {
		if pending && figure.Value == readout.Unknown {
			figure.Value = kit.NoValue
		}
		return figure
	}

	speed := dash(run.SpeedFigure())
	speed.Label = "tok/s"
	p.speed.Set(speed)
	p.showFeel(run.CurrentSpeed())
	p.chart.Set(run)
	timings := run.ShownTimingFigures()
	p.keepTimings(len(timings))
	for i, figure := range timings {
		p.timings[i].Set(dash(figure))
	}
	bandwidth := append(run.BandwidthFigures(), run.GuessFigures()...)
	for i := range bandwidth {
		bandwidth[i] = dash(bandwidth[i])
		if bandwidth[i].Share == nil {
			bandwidth[i].Share = new(0.0)
		}
	}
	p.bandwidth.Set(bandwidth)

	machine := run.MachineFigures()
	if machine == nil && !run.Remote && p.atStart != nil {
		machine = readout.SampleFigures(*p.atStart)
	}
	for i := range machine {
		machine[i] = dash(machine[i])
	}
	p.machine.Set(machine)
	kit.SetVisible(p.machineSection, len(machine) > 0)
	title, text := explainSpeed(run)
	p.cardTitle.Set(title)
	p.card.Set(text)
	if len(p.bandwidth.Objects) != rows || len(timings) != cells { // what is below them must move
		p.root.Refresh()
	}
}

func (p *readoutPanel) keepTimings(count int) {
	for len(p.timings) < count {
		figure := kit.NewFigure(kit.Stat, p.tips)
		p.timings = append(p.timings, figure)
		p.timingGrid.Objects = append(p.timingGrid.Objects, kit.Pad(3, 0, figure))
	}
	p.timings, p.timingGrid.Objects = p.timings[:count], p.timingGrid.Objects[:count]
}

func (p *readoutPanel) showFeel(speed *float64) {
	if speed == nil {
		p.feel.Set(readout.Figure{})
		p.feel.Tint("", "")
		return
	}
	feel := readout.FeelOf(*speed)
	p.feel.Set(readout.Figure{Value: string(feel), Help: readout.FeelHelp})
	p.feel.Tint(feelColors[feel].text, feelColors[feel].ground)
}

func explainSpeed(run readout.Run) (title, text string) {
	switch {
	case run.Remote:
		return "On a server", "The speeds include the network. The server's hardware cannot be seen from here, so no gauges are shown."
	case run.Limit != nil:
		return limitTitle(run), kit.ForWindow(run.Limit.Evidence + " " + run.Limit.Remedy)
	case run.Ceiling() != nil:
		return "Memory allows " + run.CeilingFigure().Value,
			fmt.Sprintf("Each token reads %s, so only a smaller file or faster memory raises that ceiling.", units.Size(*run.BytesPerToken))
	}
	return "Nothing here is guessed", "A figure is measured, marked " + readout.EstimateMark + " as an estimate, or unknown. Point at one to see what it means."
}

func limitTitle(run readout.Run) string {
	question := "Why is it slow? "
	if *run.Speed >= readout.FluidSpeed {
		question = "What limits it? "
	}
	return question + capitalized(run.Limit.Cause)
}

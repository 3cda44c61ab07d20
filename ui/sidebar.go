package ui

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"tokgauge/app/findings"
	"tokgauge/app/readout"
	"tokgauge/app/result"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/internal/units"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// sidebar holds the screens, the saved chats and a word on the machine.
type sidebar struct {
	w       *window
	root    *fyne.Container
	tabs    []*kit.Link
	search  *kit.Entry
	list    *widget.List
	empty   *kit.Text
	machine *fyne.Container
	chats   []store.Chat
	// reads counts those of the list, so that a slow one cannot undo a later.
	reads int
}

func newSidebar(w *window) *sidebar {
	s := &sidebar{w: w, empty: kit.NewParagraph(kit.Note, ""), machine: kit.Column(3)}
	tabs := kit.Column(4)
	for _, screen := range w.screens {
		tab := kit.NewLink(kit.Body, screen.name, func() { w.show(screen) })
		tab.Inset = fyne.NewSize(12, 8)
		s.tabs = append(s.tabs, tab)
		tabs.Add(tab)
	}
	s.search = kit.NewEntry("Search chats", false)
	s.search.OnChanged = func(string) { s.searchChats() }
	s.search.OnEnter = func() {
		if len(s.chats) > 0 {
			w.chat.open(s.chats[0])
		}
	}
	s.list = widget.NewList(func() int { return len(s.chats) },
		func() fyne.CanvasObject { return newChatRow(s) },
		func(i widget.ListItemID, row fyne.CanvasObject) { row.(*chatRow).show(s.chats[i]) })
	s.list.HideSeparators = true
	s.list.OnSelected = func(i widget.ListItemID) { // by the keyboard
		s.list.Unselect(i)
		w.chat.open(s.chats[i])
	}

	top := kit.Column(4,
		kit.Pad(10, 10, kit.NewLine(kit.Body.Bold().Sized(18), "TokGauge")), tabs, kit.Gap(10),
		container.New(layout.NewCustomPaddedLayout(0, 0, 10, 0), kit.Spread(kit.NewLine(kit.Heading, "CHATS"), kit.NewLink(kit.Action, "+ New", w.chat.startNew))),
		s.search, kit.Gap(0))
	chats := container.NewStack(s.list, kit.Pad(8, 10, s.empty))
	bottom := container.New(layout.NewCustomPaddedLayout(6, 6, 10, 0), s.machine)
	s.root = kit.Card(kit.Fill{Color: look.Side}, kit.Pad(10, 10, kit.Between(top, chats, bottom)))
	return s
}

func (s *sidebar) markScreen() {
	for i, tab := range s.tabs {
		if s.w.screens[i] == s.w.current {
			tab.SetLook(kit.Body.In(look.Accent).Bold(), look.Raised)
		} else {
			tab.SetLook(kit.Body, "")
		}
	}
}

func (s *sidebar) markChat() { s.list.Refresh() }

func (s *sidebar) reload() {
	s.reads++
	s.setChats(s.w.app.Store.Chats(s.search.Text))
}

// searchChats reads every message, which is too slow to do between keys.
func (s *sidebar) searchChats() {
	s.reads++
	query, read := s.search.Text, s.reads
	s.w.inBackground(func() func() {
		chats, err := s.w.app.Store.Chats(query)
		return func() {
			if read == s.reads {
				s.setChats(chats, err)
			}
		}
	})
}

func (s *sidebar) setChats(chats []store.Chat, err error) {
	s.w.report(err)
	s.chats = chats
	switch {
	case len(chats) > 0:
		s.empty.Set("")
	case strings.TrimSpace(s.search.Text) != "":
		s.empty.Set("No chat contains that.")
	default:
		s.empty.Set("Your chats are saved here.")
	}
	s.list.Refresh()
}

// step opens the chat that is by places further down the list.
func (s *sidebar) step(by int) {
	next := slices.IndexFunc(s.chats, func(chat store.Chat) bool { return chat.ID == s.w.chat.current.ID }) + by
	if next >= 0 && next < len(s.chats) {
		s.w.chat.open(s.chats[next])
		s.list.ScrollTo(next)
	}
}

func (s *sidebar) showMachine(machine hw.Machine) {
	s.machine.RemoveAll()
	add := func(name string, memoryBytes *int64, bandwidth string) {
		if memoryBytes != nil {
			bandwidth = units.Memory(*memoryBytes) + " · " + bandwidth
		}
		s.machine.Add(kit.NewLine(kit.Note.In(look.Text), findings.ShortName(result.Text(name))))
		s.machine.Add(kit.NewLine(kit.Note, bandwidth))
	}
	for _, gpu := range machine.GPUs {
		add(gpu.Name, gpu.MemoryBytes, readout.Bandwidth(gpu.PeakBandwidth))
	}
	add(machine.CPU, &machine.MemoryBytes, readout.RAMBandwidth(machine))
	s.root.Refresh()
}

// chatRow is one saved chat in the list.
type chatRow struct {
	widget.BaseWidget
	sidebar *sidebar
	chat    store.Chat
	more    *widget.Icon
	pen     kit.Pen
}

const moreWidth = 28

func newChatRow(s *sidebar) *chatRow {
	r := &chatRow{sidebar: s, more: widget.NewIcon(theme.MoreHorizontalIcon())}
	r.ExtendBaseWidget(r)
	return r
}

func (r *chatRow) show(chat store.Chat) {
	r.chat = chat
	r.Refresh()
}

func (r *chatRow) isOpen() bool { return r.chat.ID == r.sidebar.w.chat.current.ID }

func (r *chatRow) CreateRenderer() fyne.WidgetRenderer { return kit.Render(r) }

func (r *chatRow) Least() fyne.Size { return fyne.NewSize(0, 28) }

func (r *chatRow) Draw(size fyne.Size) []fyne.CanvasObject {
	r.pen.Begin()
	font, title := kit.Normal.In(look.Muted), kit.Area{X: 10, Width: size.Width - 14, Height: size.Height}
	if r.isOpen() {
		font, title.Width = kit.Normal, title.Width-moreWidth+4
		r.pen.Box(kit.AreaOf(size), kit.Fill{Color: look.Raised, Radius: look.Radius - 2})
		r.more.Refresh()
		r.pen.Add(r.more, kit.Area{X: size.Width - moreWidth + 2, Y: (size.Height - 18) / 2, Width: 18, Height: 18})
	}
	if reply := r.sidebar.w.chat.reply; reply != nil && reply.Chat.ID == r.chat.ID && !r.isOpen() {
		title.Width -= moreWidth - 4
		r.pen.Box(kit.Area{X: size.Width - moreWidth/2 - 7, Y: size.Height/2 - 4, Width: 8, Height: 8}, kit.Fill{Color: look.Good, Radius: 4})
	}
	r.pen.Text(title, font, font.Fit(r.chat.Title, title.Width))
	return r.pen.Objects()
}

func (r *chatRow) Tapped(event *fyne.PointEvent) {
	if r.isOpen() && event.Position.X > r.Size().Width-moreWidth {
		r.TappedSecondary(event)
	} else {
		r.sidebar.w.chat.open(r.chat)
	}
}

func (r *chatRow) TappedSecondary(*fyne.PointEvent) {
	w, chat := r.sidebar.w, r.chat
	w.showMenu(r,
		fyne.NewMenuItem("Rename…", func() { w.renameChat(chat) }),
		fyne.NewMenuItem("Export as Markdown…", func() { w.exportChat(chat) }),
		fyne.NewMenuItem("Delete…", func() { w.deleteChat(chat) }))
}

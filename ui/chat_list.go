package ui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"tokgauge/app/chat"
	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
)

// chatList is the saved chats with their search field. It stands in the sidebar.
type chatList struct {
	chat   *chatScreen
	root   *fyne.Container
	search *kit.Entry
	rows   *widget.List
	empty  *kit.Text
	listing
	// reads counts those of the list, and shownRead is the one on show, so that a slow one cannot undo a later.
	reads, shownRead int
}

// listing is the chats that a query finds, the pinned ones first.
type listing struct {
	query   string
	chats   []store.Chat
	pinned  []int64
	matches map[int64]store.Match
}

func readListing(db *store.Store, query string) (listing, error) {
	chats, err := db.Chats(query)
	if err != nil {
		return listing{}, err
	}
	found := listing{query: strings.TrimSpace(query), pinned: store.PinnedChats.Get(db)}
	found.chats = slices.Concat(
		slices.DeleteFunc(slices.Clone(chats), func(saved store.Chat) bool { return !found.isPinned(saved) }),
		slices.DeleteFunc(chats, found.isPinned))
	found.matches, err = db.Matches(query)
	return found, err
}

func (l listing) isPinned(saved store.Chat) bool { return slices.Contains(l.pinned, saved.ID) }

func newChatList(c *chatScreen) *chatList {
	l := &chatList{chat: c, empty: kit.NewParagraph(kit.Note, ""), search: kit.NewEntry("Search chats", false)}
	l.search.OnChanged = func(string) { l.searchChats() }
	l.search.OnEnter = func() {
		if len(l.chats) > 0 {
			l.open(l.chats[0])
		}
	}
	l.rows = widget.NewList(func() int { return len(l.chats) },
		func() fyne.CanvasObject { return newChatRow(l) },
		func(i widget.ListItemID, row fyne.CanvasObject) { row.(*chatRow).show(l.chats[i]) })
	l.rows.HideSeparators = true
	l.rows.OnSelected = func(i widget.ListItemID) { // by the keyboard
		l.rows.Unselect(i)
		l.open(l.chats[i])
	}
	heading := kit.Spread(kit.NewLine(kit.Heading, "CHATS"), kit.NewLink(kit.Action, "+ New", c.startNew))
	top := kit.Column(4, container.New(layout.NewCustomPaddedLayout(0, 0, 10, 0), heading), l.search, kit.Gap(0))
	l.root = kit.Between(top, container.NewStack(l.rows, kit.Pad(8, 10, l.empty)), nil)
	return l
}

// mark shows which chat is open, and which is being answered.
func (l *chatList) mark() { l.rows.Refresh() }

func (l *chatList) reload() {
	l.reads++
	l.shownRead = l.reads
	l.setChats(readListing(l.chat.store, l.search.Text))
}

// searchChats reads every message, which is too slow to do between keys.
func (l *chatList) searchChats() {
	l.reads++
	query, read := l.search.Text, l.reads
	l.chat.inBackground(func(context.Context) func() {
		found, err := readListing(l.chat.store, query)
		return func() {
			if read > l.shownRead && query == l.search.Text {
				l.shownRead = read
				l.setChats(found, err)
			}
		}
	})
}

func (l *chatList) setChats(found listing, err error) {
	l.chat.report(err)
	l.listing = found
	switch {
	case len(l.chats) > 0:
		l.empty.Set("")
	case strings.TrimSpace(l.search.Text) != "":
		l.empty.Set("No chat contains that.")
	default:
		l.empty.Set("Your chats are saved here.")
	}
	l.rows.Refresh()
}

// open shows a chat, at the match while there is a search. Opening it again goes to the next match.
func (l *chatList) open(saved store.Chat) {
	l.chat.open(saved)
	if l.query != "" {
		l.chat.showMatch(l.query, l.matches[saved.ID])
	}
}

func (l *chatList) togglePin(saved store.Chat) {
	l.chat.report(l.chat.store.Pin(saved.ID, !l.isPinned(saved)))
	l.reload()
}

// step opens the chat that is by places further down the list.
func (l *chatList) step(by int) {
	next := slices.IndexFunc(l.chats, func(saved store.Chat) bool { return saved.ID == l.chat.current.ID }) + by
	if next >= 0 && next < len(l.chats) {
		l.open(l.chats[next])
		l.rows.ScrollTo(next)
	}
}

func (c *chatScreen) askToRename(renamed store.Chat) {
	title := kit.NewEntry("Title", false)
	title.SetText(renamed.Title)
	ask(c, question{title: "Rename chat", accept: "Rename", width: 440, content: title, fields: []*kit.Entry{title}, then: c.list.reload,
		onAccept: func() error {
			renamed.Title = cmp.Or(strings.Join(strings.Fields(title.Text), " "), renamed.Title)
			if renamed.ID == c.current.ID {
				c.current.Title = renamed.Title
			}
			return c.store.RenameChat(renamed.ID, renamed.Title)
		}})
	title.TypedShortcut(&fyne.ShortcutSelectAll{})
}

func (c *chatScreen) askToDelete(deleted store.Chat) {
	warning := kit.NewParagraph(kit.Body, fmt.Sprintf("“%s” and all its messages will be gone for good.", deleted.Title))
	ask(c, question{title: "Delete chat", accept: "Delete", dangerous: true, width: 440, content: warning, onAccept: func() error {
		if c.isAnswering(deleted.ID) {
			c.reply.Cancel()
		}
		if err := c.store.DeleteChat(deleted.ID); err != nil {
			return err
		}
		c.list.reload()
		if deleted.ID == c.current.ID {
			c.startNew()
		}
		delete(c.drafts, deleted.ID)
		return nil
	}})
}

func (c *chatScreen) export(exported store.Chat) {
	thread, err := c.store.Thread(exported.ID)
	if !c.report(err) {
		saveFile(c, chat.FileName(exported), []byte(chat.Markdown(exported, thread)))
	}
}

// chatRow is one saved chat in the list.
type chatRow struct {
	widget.BaseWidget
	list *chatList
	chat store.Chat
	more *widget.Icon
	pen  kit.Pen
}

const moreWidth, titleHeight, snippetHeight = 28, 28, 16

func newChatRow(l *chatList) *chatRow {
	r := &chatRow{list: l, more: widget.NewIcon(theme.MoreHorizontalIcon())}
	r.ExtendBaseWidget(r)
	return r
}

func (r *chatRow) show(saved store.Chat) {
	r.chat = saved
	r.Refresh()
}

func (r *chatRow) isOpen() bool { return r.chat.ID == r.list.chat.current.ID }

func (r *chatRow) CreateRenderer() fyne.WidgetRenderer { return kit.Render(r) }

// Least sets the height of every row, as the list asks a new one at each refresh.
func (r *chatRow) Least() fyne.Size {
	if r.list.query != "" {
		return fyne.NewSize(0, titleHeight+snippetHeight)
	}
	return fyne.NewSize(0, titleHeight)
}

func (r *chatRow) Draw(size fyne.Size) []fyne.CanvasObject {
	r.pen.Begin()
	font := kit.Normal.In(look.Muted)
	title := kit.Area{X: 10, Width: size.Width - 14, Height: titleHeight}
	switch {
	case r.isOpen():
		font = kit.Normal
		title.Width -= moreWidth - 4
		r.pen.Box(kit.AreaOf(size), kit.Fill{Color: look.Raised, Radius: look.Radius - 2})
		r.more.Refresh()
		r.pen.Add(r.more, kit.Area{X: size.Width - moreWidth + 2, Y: (titleHeight - 18) / 2, Width: 18, Height: 18})
	case r.list.chat.isAnswering(r.chat.ID):
		title.Width -= moreWidth - 4
		r.pen.Box(kit.Area{X: size.Width - moreWidth/2 - 7, Y: titleHeight/2 - 4, Width: 8, Height: 8}, kit.Fill{Color: look.Good, Radius: 4})
	}
	if r.list.isPinned(r.chat) {
		const pinWidth = 14
		r.drawPin(title.X)
		title.X += pinWidth
		title.Width -= pinWidth
	}
	r.pen.Text(title, font, font.Fit(r.chat.Title, title.Width))
	if match, found := r.list.matches[r.chat.ID]; found {
		r.drawSnippet(match, kit.Area{X: 10, Y: titleHeight - 4, Width: size.Width - 14, Height: snippetHeight})
	}
	return r.pen.Objects()
}

func (r *chatRow) drawPin(x float32) {
	for _, part := range []kit.Area{{X: 2, Y: 8, Width: 5, Height: 7}, {Y: 14, Width: 9, Height: 2}, {X: 4, Y: 15, Width: 1, Height: 6}} {
		part.X += x
		r.pen.Box(part, kit.Fill{Color: look.Accent})
	}
}

// markdownMarks would take much of a snippet's few characters.
var markdownMarks = strings.NewReplacer("**", "", "`", "", "### ", "", "## ", "")

// drawSnippet gives the words before the match a third of the width at most.
func (r *chatRow) drawSnippet(match store.Match, area kit.Area) {
	font := kit.Note.Sized(11)
	match.Before, match.After = markdownMarks.Replace(match.Before), markdownMarks.Replace(match.After)
	before := match.Before
	for font.RoughRuler()(before) > area.Width/3 {
		_, before, _ = strings.Cut(before, " ")
	}
	if before != match.Before {
		before = "…" + before
	}
	if kit.HasRightToLeft(before + match.Found + match.After) { // its parts would have to change places
		r.pen.Text(area, font, font.Fit(before+match.Found+match.After, area.Width))
		return
	}
	write := func(font kit.Font, text string) {
		if area.Width > font.Width("M…") {
			text = font.Fit(text, area.Width)
			r.pen.Text(area, font, text)
			area.X += font.Width(text)
			area.Width -= font.Width(text)
		}
	}
	write(font, before)
	write(font.Bold().In(look.Accent), match.Found)
	write(font, match.After)
}

func (r *chatRow) Tapped(event *fyne.PointEvent) {
	if r.isOpen() && event.Position.X > r.Size().Width-moreWidth {
		r.TappedSecondary(event)
	} else {
		r.list.open(r.chat)
	}
}

func (r *chatRow) TappedSecondary(*fyne.PointEvent) {
	c, saved := r.list.chat, r.chat
	pin := "Pin to the top"
	if r.list.isPinned(saved) {
		pin = "Unpin"
	}
	showMenu(c, r,
		fyne.NewMenuItem(pin, func() { r.list.togglePin(saved) }),
		fyne.NewMenuItem("Rename…", func() { c.askToRename(saved) }),
		fyne.NewMenuItem("Export as Markdown…", func() { c.export(saved) }),
		fyne.NewMenuItem("Delete…", func() { c.askToDelete(saved) }))
}

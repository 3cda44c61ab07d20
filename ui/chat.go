package ui

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"tokgauge/app/chat"
	"tokgauge/app/engines"
	"tokgauge/app/fit"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/look"
	"tokgauge/ui/internal/transcript"
)

// chatRoute leads to the open chat.
type chatRoute struct {
	// model, if set, becomes the chat's.
	model string
	// newChat starts another chat first.
	newChat bool
	// load, if set, is how to load the model.
	load *inference.LoadOptions
}

func (chatRoute) title() string { return "Chat" }

// chatDeps are the services that the chat screen calls.
type chatDeps struct {
	store   *store.Store
	chats   *chat.Service
	fit     *fit.Service
	engines *engines.Registry
	library *library.Library
	monitor *hw.Monitor
}

// chatScreen is the open chat and what can be done with it.
type chatScreen struct {
	screen
	chatDeps
	models  *modelList
	machine *machineInfo

	conversation *fyne.Container
	list         *chatList
	header       *header
	transcript   *transcript.View
	welcome      *welcome
	composer     *composer
	loadWarning  *loadWarning
	gpuOffer     *gpuOffer
	upgrade      *upgradeOffer
	panel        *readoutPanel
	// gauges is whether the panel shows, and backdrop lies under it while it floats.
	gauges   *sidePanel
	backdrop *kit.Backdrop

	current store.Chat
	thread  []store.Message
	// reply is the one being made, in this chat or another; nil if none.
	reply *chat.Reply
	// drafts keeps unsent text by chat ID while another chat is open.
	drafts       map[int64]draft
	draftChanged chan struct{}
	savedDrafts  savedDrafts
	// unsent is the chat that has no message yet, while another is open.
	unsent store.Chat
	// defaults are the current model's saved settings, as the chat last took them.
	defaults store.Options
	// toldOfDamage is what has been shown of the store's Rescue.
	toldOfDamage string
}

func newChatScreen(sh shell, deps chatDeps, models *modelList, machine *machineInfo) *chatScreen {
	c := &chatScreen{screen: newScreen(sh), chatDeps: deps, models: models, machine: machine, drafts: map[int64]draft{}, draftChanged: make(chan struct{}, 1)}
	c.panel = newReadoutPanel(sh.tips())
	c.gauges = newSidePanel(c.store, store.GaugesHidden)
	c.backdrop = kit.NewBackdrop(look.Line, func() {})
	c.list = newChatList(c)
	c.loadWarning = newLoadWarning(c)
	c.gpuOffer = newGPUOffer(c)
	c.upgrade = newUpgradeOffer(c)
	c.header = newHeader(c)
	c.welcome = newWelcome(c)
	c.composer = newComposer(c)
	c.transcript = transcript.New(transcript.Actions{
		Edit: c.composer.beginEdit, Retry: c.retry, RetryWith: c.offerOtherModels, ShowVersion: c.showVersion, Inspect: c.panel.show, OpenLink: c.openLink,
		More: c.offerReplyActions, Continue: c.continueReply, Delete: c.askToDeleteMessage,
	}, sh.tips())
	c.conversation = kit.Between(c.header.root, container.NewStack(c.transcript, c.welcome.root), c.composer.root)
	c.root = container.New(kit.Custom{Arrange: c.arrange, Least: c.conversation.MinSize}, c.conversation, c.backdrop, c.panel.root)

	models.subscribe(c.modelsChanged)
	models.subscribeToDeletions(c.modelDeleted)
	machine.subscribe(c.machineChanged)
	sh.installer().subscribe(c.engineChanged)
	return c
}

func (c *chatScreen) arrange(size fyne.Size) {
	const narrowPanel, widePanel, dockingRoom = 272, 308, dockingWidth - twoColumnSidebar
	c.gauges.setCramped(size.Width < dockingRoom)
	width := sideWidth(narrowPanel, widePanel, size.Width, dockingWidth-narrowSidebar, startSize.Width-wideSidebar)
	conversation, panel := kit.AreaOf(size), kit.Area{X: size.Width - width, Width: width, Height: size.Height}
	if c.gauges.isDocked() {
		conversation.Width -= width
	}
	conversation.Place(c.conversation)
	if c.gauges.floating { // over the messages alone, so that one can type and watch
		panel.Y = c.header.root.Size().Height
		panel.Height = c.composer.root.Position().Y - panel.Y
	}
	panel.Place(c.panel.root)
	kit.Area{X: panel.X - 1, Y: panel.Y, Width: panel.Width + 1, Height: panel.Height + 1}.Place(c.backdrop)
	kit.SetVisible(c.panel.root, c.gauges.shows())
	kit.SetVisible(c.backdrop, c.gauges.floating)
	c.header.showGauges()
}

func (c *chatScreen) toggleGauges() {
	c.report(c.gauges.toggle())
	c.arrange(c.root.Size())
}

// restore shows what the last window left: the saved chats and the drafts.
func (c *chatScreen) restore() {
	c.loadDrafts()
	c.startNew()
	c.toldOfDamage = c.store.Rescue()
	if c.toldOfDamage != "" {
		c.problem.show(c.toldOfDamage)
	}
	c.list.searchChats() // last, as thousands of chats keep the database busy while the window opens
}

// keepReportingDamage tells of rows that are found damaged later, on whichever screen shows.
func (c *chatScreen) keepReportingDamage(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.store.Damaged():
		}
		rescue := c.store.Rescue()
		news := strings.TrimSpace(strings.TrimPrefix(rescue, c.toldOfDamage))
		c.toldOfDamage = rescue
		if news != "" {
			fyne.Do(func() { c.tellOfDamage(rescue, news) })
		}
	}
}

// tellOfDamage keeps what is still shown of the rescue, as that is told only once.
func (c *chatScreen) tellOfDamage(rescue, news string) {
	shown := c.problem.text.String()
	if shown != "" && strings.HasPrefix(rescue, shown) {
		news = rescue
	}
	c.report(errors.New(news))
}

func (c *chatScreen) enter(to chatRoute) {
	if to.newChat {
		c.switchTo(c.emptyChat())
	}
	c.followDefaults()
	if to.model != "" {
		c.setModel(to.model)
	}
	if to.load != nil {
		c.current.Options.Load = *to.load
		c.save()
	}
	if c.reply == nil {
		c.header.update(c.lastRun()) // a measurement on another screen may have unloaded the model
	}
	c.composer.focus()
}

func (c *chatScreen) startNew() { c.navigate(chatRoute{newChat: true}) }

func (c *chatScreen) selectModel(ref string) { c.navigate(chatRoute{model: ref}) }

// open shows a saved chat. It loads no model: only sending does.
func (c *chatScreen) open(saved store.Chat) {
	c.navigate(chatRoute{})
	if saved.ID != c.current.ID {
		c.switchTo(saved)
	}
}

func (c *chatScreen) switchTo(opened store.Chat) {
	if c.current.ID == 0 {
		c.unsent = c.current
	}
	c.drafts[c.current.ID] = c.composer.draft
	c.composer.tooLong.withdraw()
	c.composer.set(c.drafts[opened.ID])
	delete(c.drafts, opened.ID)
	c.problem.show("")
	c.current = opened
	c.defaults = c.store.ModelOptions(opened.Model)
	c.adoptModel()
	c.reload(true)
	c.loadWarning.setRefusal(nil)
	c.loadWarning.update()
	c.upgrade.update()
	c.list.mark()
}

// reload shows the current chat as it is stored.
func (c *chatScreen) reload(toEnd bool) {
	thread, err := c.store.Thread(c.current.ID)
	c.report(err)
	c.setThread(thread, toEnd)
}

func (c *chatScreen) setThread(thread []store.Message, toEnd bool) {
	c.thread = thread
	c.transcript.SetThread(thread, toEnd)
	c.showRun(c.lastRun())
	c.welcome.update()
	if c.reply != nil {
		c.showReply()
	}
}

// lastRun is that of the latest reply that has figures, or the zero Run.
func (c *chatScreen) lastRun() readout.Run {
	for _, message := range slices.Backward(c.thread) {
		if message.Run != nil && message.Run.FirstToken != nil {
			return *message.Run
		}
	}
	return readout.Run{}
}

func (c *chatScreen) showRun(run readout.Run) {
	c.panel.show(run)
	c.header.update(run)
	c.header.showGauges()
	c.composer.update(run)
}

func (c *chatScreen) modelsChanged() {
	c.current.Model = cmp.Or(c.current.Model, c.models.firstUsable())
	c.followDefaults()
	c.adoptModel()
	c.header.update(c.lastRun())
	c.composer.update(c.lastRun())
	c.loadWarning.update()
	c.upgrade.update()
	c.welcome.update()
}

func (c *chatScreen) engine() inference.Info { return c.models.find(c.current.Model).EngineInfo() }

// adoptModel drops the options that no engine of the model can take. The dialog has no field to clear them with.
func (c *chatScreen) adoptModel() {
	c.models.inChat = c.current.Model
	c.current.Options.Load = engines.Keep(c.current.Options.Load, c.engine())
}

// modelDeleted leaves a saved chat its model, which tells what wrote its replies.
func (c *chatScreen) modelDeleted(ref string) {
	if store.LastModel.Get(c.store) == ref {
		c.report(store.LastModel.Set(c.store, ""))
	}
	if c.current.ID == 0 && c.current.Model == ref {
		c.current.Model = ""
	}
}

func (c *chatScreen) machineChanged() {
	c.panel.setMachine(c.machine.sample)
	c.header.update(c.lastRun()) // tuning unloads the model
	if c.machine.kernelFault == nil && !c.machine.kernels.Tuned {
		c.problem.show(inference.UntunedWarning)
	}
}

func (c *chatScreen) setModel(ref string) {
	c.current.Options = c.chats.OptionsFor(c.current, ref)
	c.current.Options.Load.Force = false
	c.current.Model, c.defaults = ref, c.store.ModelOptions(ref)
	c.adoptModel()
	c.problem.show("")
	c.report(store.LastModel.Set(c.store, ref))
	c.save()
	c.modelsChanged()
}

// save stores the current chat's settings. A new chat waits for its first message.
func (c *chatScreen) save() {
	c.loadWarning.update()
	if c.current.ID != 0 {
		c.report(c.store.UpdateChatSettings(c.current))
		c.list.reload()
	}
}

func (c *chatScreen) lastID() int64 {
	if len(c.thread) == 0 {
		return 0
	}
	return c.thread[len(c.thread)-1].ID
}

func (c *chatScreen) showVersion(messageID int64) {
	err := c.store.ShowVersion(c.current.ID, messageID)
	if !c.report(err) {
		c.reload(false)
	}
}

// withLast calls act with the thread's last question or reply, if there is one.
func (c *chatScreen) withLast(reply bool, act func(store.Message)) {
	for _, message := range slices.Backward(c.thread) {
		if (message.Run != nil) == reply {
			act(message)
			return
		}
	}
}

func (c *chatScreen) openLink(address string) {
	link, err := url.Parse(address)
	if err == nil {
		err = fyne.CurrentApp().OpenURL(link)
	}
	c.report(err)
}

func (c *chatScreen) unload() {
	c.inBackground(func(context.Context) func() {
		err := c.chats.Unload()
		return func() {
			c.report(err)
			c.header.update(c.lastRun())
		}
	})
}

// escape cancels an edit or a search, or else stops the reply.
func (c *chatScreen) escape() {
	searching := c.list.search.Text != "" || c.parent().Canvas().Focused() == c.list.search
	switch {
	case c.composer.draft.editing != nil:
		c.composer.endEdit()
	case searching:
		c.list.search.SetText("")
		c.composer.focus()
	default:
		c.stop()
		c.problem.show("")
	}
}

func (c *chatScreen) showBody(messages bool) {
	kit.SetVisible(c.transcript, messages)
	kit.SetVisible(c.welcome.root, !messages)
}

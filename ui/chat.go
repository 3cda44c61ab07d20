package ui

import (
	"cmp"
	"errors"
	"net/url"
	"runtime"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"tokgauge/app/chat"
	"tokgauge/app/fit"
	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/ui/internal/kit"
	"tokgauge/ui/internal/transcript"
)

// chatScreen is the open chat and what can be done with it.
type chatScreen struct {
	screen
	w           *window
	header      *header
	transcript  *transcript.View
	welcome     *welcome
	composer    *composer
	forewarning *forewarning

	current store.Chat
	thread  []store.Message
	// reply is the one being made, in this chat or another; nil if none.
	reply *chat.Reply
	// drafts keeps unsent text by chat ID while another chat is open.
	drafts       map[int64]draft
	draftChanged chan struct{}
	// newOptions are those of the chat that has no message yet.
	newOptions store.Options
}

func newChatScreen(w *window) *chatScreen {
	c := &chatScreen{w: w, drafts: map[int64]draft{}, draftChanged: make(chan struct{}, 1)}
	c.screen = screen{name: "Chat", problem: w.newProblem(), entered: func() { c.composer.focus() }}
	c.forewarning = newForewarning(c)
	c.header, c.welcome, c.composer = newHeader(c), newWelcome(c), newComposer(c)
	c.transcript = transcript.New(transcript.Actions{
		Edit: c.composer.beginEdit, Retry: c.retry, RetryWith: c.offerOtherModels, ShowVersion: c.showVersion, Inspect: w.panel.show, OpenLink: c.openLink,
	}, w.tips)
	body := container.NewStack(c.transcript, c.welcome.root)
	c.root = kit.Between(c.header.root, body, c.composer.root)
	return c
}

func (c *chatScreen) startNew() {
	if c.current.ID == 0 {
		c.newOptions = c.current.Options
	}
	c.open(store.Chat{Model: cmp.Or(store.LastModel.Get(c.w.app.Store), c.w.models.firstUsable()), Options: c.newOptions})
}

// open shows a chat. It loads no model: only sending does.
func (c *chatScreen) open(opened store.Chat) {
	if opened.ID == c.current.ID && opened.ID != 0 {
		c.w.showChat()
		return
	}
	if c.current.ID == 0 {
		c.newOptions = c.current.Options
	}
	c.drafts[c.current.ID] = c.composer.draft
	c.composer.set(c.drafts[opened.ID])
	delete(c.drafts, opened.ID)
	c.problem.show("")
	c.current = opened
	c.reload(true)
	c.forewarning.update()
	c.w.sidebar.markChat()
	c.w.showChat()
}

// reload shows the current chat as it is stored.
func (c *chatScreen) reload(toEnd bool) {
	thread, err := c.w.app.Store.Thread(c.current.ID)
	c.w.report(err)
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
	c.w.panel.show(run)
	c.header.update(run)
	c.composer.update(run)
}

func (c *chatScreen) modelsChanged() {
	c.current.Model = cmp.Or(c.current.Model, c.w.models.firstUsable())
	c.header.update(c.lastRun())
	c.composer.update(c.lastRun())
	c.forewarning.update()
	c.welcome.update()
}

func (c *chatScreen) selectModel(ref string) {
	c.current.Model, c.current.Options.Load.Force = ref, false
	c.problem.show("")
	c.w.report(store.LastModel.Set(c.w.app.Store, ref))
	c.save()
	c.modelsChanged()
	c.w.showChat()
}

// save stores the current chat's settings. A new chat waits for its first message.
func (c *chatScreen) save() {
	c.forewarning.update()
	if c.current.ID != 0 {
		c.w.report(c.w.app.Store.UpdateChat(c.current))
		c.w.sidebar.reload()
	}
}

func (c *chatScreen) lastID() int64 {
	if len(c.thread) == 0 {
		return 0
	}
	return c.thread[len(c.thread)-1].ID
}

// send asks a question below the message parentID, and reports whether it was saved.
func (c *chatScreen) send(parentID int64, question string) bool {
	if c.current.Model == "" {
		return !c.w.report(errors.New("there is no model to answer yet; download the starter or open a GGUF file"))
	}
	return c.begin(func() (*chat.Reply, error) { return c.w.app.Chat.Send(c.current, parentID, question) })
}

func (c *chatScreen) retry(reply store.Message) {
	c.begin(func() (*chat.Reply, error) { return c.w.app.Chat.Retry(c.current, reply.ParentID) })
}

func (c *chatScreen) begin(start func() (*chat.Reply, error)) bool {
	if c.w.benchmarks.running != nil {
		return !c.w.report(errBenchmarkRunning)
	}
	reply, err := start()
	if c.w.report(err) {
		return false
	}
	c.problem.show("")
	c.w.fit.calibration.stop()
	c.w.settings.tuning.stop()
	c.forewarning.show(fit.Outlook{})
	if c.current.ID == 0 {
		c.newOptions = store.Options{}
	}
	c.reply, c.current = reply, reply.Chat
	c.w.sidebar.search.SetText("") // or the chat might not be listed
	c.setThread(reply.Thread, true)
	c.w.sidebar.reload()
	c.w.follow(reply.Job, c.showReply, func(err error) { c.finish(reply, err) })
	return true
}

// showReply draws one frame of the running reply, and returns its CPU budget.
func (c *chatScreen) showReply() float64 {
	if c.reply == nil || c.reply.Chat.ID != c.current.ID {
		return spareBudget
	}
	reading, progress := c.reply.Read(), c.reply.Progress()
	c.transcript.Stream(c.reply.MessageID(), reading, progress)
	c.showRun(reading.Run)
	threads := cmp.Or(reading.Run.Threads, c.w.app.Monitor.Machine().ComputeThreads())
	// Frames stay quick until the first words show: that wait is the one people feel.
	if reading.Run.OutputTokens == 0 && progress.Total == 0 || !reading.Run.UsesCPU() || threads < runtime.NumCPU() {
		return spareBudget
	}
	return sharedBudget
}

func (c *chatScreen) finish(reply *chat.Reply, err error) {
	if c.reply == reply {
		c.reply = nil
	}
	c.problem.show("") // any was of this reply being in the way
	c.w.sidebar.markChat()
	c.reload(false)
	reading := reply.Read()
	if reading.Run.Status == readout.Failed {
		c.forewarning.look() // it may be for want of memory
	}
	// The engine's faults stand in the transcript. Any other is a failure to
	// save, so the text is shown from memory.
	if err != nil && reading.Run.Problem == "" {
		if last := len(c.thread) - 1; c.lastID() == reply.MessageID() {
			c.thread[last].Text, c.thread[last].Reasoning, c.thread[last].Run = reading.Text, reading.Reasoning, &reading.Run
			c.setThread(c.thread, false)
		}
		c.w.report(err)
	}
}

func (c *chatScreen) stop() {
	if c.reply != nil {
		c.reply.Cancel()
	}
}

func (c *chatScreen) showVersion(messageID int64) {
	if !c.w.report(c.w.app.Store.ShowVersion(c.current.ID, messageID)) {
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
	c.w.report(err)
}

func (c *chatScreen) unload() {
	c.w.inBackground(func() func() {
		err := c.w.app.Chat.Unload()
		return func() {
			c.w.report(err)
			c.header.update(c.lastRun())
		}
	})
}

func (c *chatScreen) showBody(messages bool) {
	kit.SetVisible(c.transcript, messages)
	kit.SetVisible(c.welcome.root, !messages)
}

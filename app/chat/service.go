// Package chat runs conversations: it saves each turn, keeps the model loaded
// between them, and measures every reply.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/text/unicode/norm"

	"tokgauge/app/engines"
	"tokgauge/app/fit"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/app/sched"
	"tokgauge/app/store"
	"tokgauge/hw"
	"tokgauge/inference"
	"tokgauge/internal/textfile"
)

// Deps are what a Service works with.
type Deps struct {
	Store *store.Store
	// Open returns the back end for a chat's model, and the model's name.
	Open    func(model string) (backend inference.Backend, name string)
	Monitor *hw.Monitor
	// Machine may take a second the first time, to measure the RAM.
	Machine func() hw.Machine
	// Fit, if set, predicts each reply and says what limited it.
	Fit *fit.Service
	// EngineOf, if set, describes the engine that Open gives a model.
	EngineOf func(model string) inference.Info
	// Choose, if set, picks the engine for a file. It may take seconds.
	Choose func(ctx context.Context, model string, options inference.LoadOptions) engines.Choice
	// Scheduler holds the model. Without one the service makes its own.
	Scheduler *sched.Scheduler
	// Library, if set, finds the projectors that let files' models see.
	Library *library.Library
	// CacheFolder, if set, keeps the compiled PDF reader.
	CacheFolder string
}

// Service answers one question at a time, with one model in memory.
type Service struct {
	Surroundings

	makingScheduler sync.Once

	mu    sync.Mutex
	reply *Reply // the latest

	acquired      atomic.Pointer[acquisition]   // the latest
	chosenContext atomic.Pointer[chosenContext] // the latest
	counter       atomic.Pointer[fileCounter]   // the latest
}

// acquisition is a model as a chat names it, and as the scheduler knows it: on the engine that was chosen.
type acquisition struct {
	asked string
	ref   inference.Ref
}

// NewService returns a service with no model loaded.
func NewService(deps Deps) *Service { return &Service{Surroundings: deps} }

// WithStore returns a service that saves its chats elsewhere, and shares everything else.
func (s *Service) WithStore(db *store.Store) *Service {
	deps := s.Surroundings
	deps.Store = db
	return NewService(deps)
}

func (s *Service) scheduler() *sched.Scheduler {
	s.makingScheduler.Do(func() {
		if s.Scheduler == nil {
			s.Scheduler = sched.New("")
		}
	})
	return s.Scheduler
}

// Send saves a question below the message parentID, 0 at the start of a chat,
// and starts the reply. Sending below an earlier message is an edit.
func (s *Service) Send(chat store.Chat, parentID int64, question string) (*Reply, error) {
	return s.SendWith(chat, parentID, question, nil)
}

// SendWith is Send for a question with files, which may then have no text.
func (s *Service) SendWith(chat store.Chat, parentID int64, question string, attachments []store.Attachment) (*Reply, error) {
	if len(attachments) > MostAttachments {
		return nil, ErrTooManyAttachments
	}
	if len(question) > textfile.MaxBytes {
		return nil, fmt.Errorf("the message %w; send a part of it", textfile.ErrTooLarge)
	}
	question = norm.NFC.String(strings.ToValidUTF8(strings.ReplaceAll(question, "\r\n", "\n"), "\uFFFD"))
	if strings.TrimSpace(question) == "" && len(attachments) == 0 {
		return nil, errors.New("the message is empty; write something to send")
	}
	chat.Title = cmp.Or(chat.Title, titleOf(question))
	if chat.Title == "" {
		chat.Title = titleOf(attachments[0].Name)
	}
	return s.start(chat, answerer{model: chat.Model}, parentID, store.Message{Role: inference.User, Text: question, Attachments: attachments})
}

// Retry starts another reply to a saved question.
func (s *Service) Retry(chat store.Chat, questionID int64) (*Reply, error) {
	return s.start(chat, answerer{model: chat.Model}, questionID)
}

// RetryWith has another model answer a reply's question, to be shown beside
// that reply. The chat keeps its own model.
func (s *Service) RetryWith(chat store.Chat, reply store.Message, model string) (*Reply, error) {
	return s.start(chat, answerer{model: model, besideID: reply.ID}, reply.ParentID)
}

// answerer is the model for one reply, and the reply that it is set beside, if any.
type answerer struct {
	model    string
	besideID int64
	// begun is the text that the reply goes on from, if it is a continuation.
	begun string
}

func (s *Service) start(chat store.Chat, by answerer, parentID int64, messages ...store.Message) (*Reply, error) {
	if err := Validate(chat.Options); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reply != nil && !s.reply.Ended() {
		return nil, errors.New("another reply is still being written; stop it or wait for it")
	}
	if err := s.scheduler().Busy(); err != nil {
		return nil, err
	}
	meter := readout.NewMeter(s.nameOf(by.model))
	meter.Beside(by.besideID)
	meter.Continues(by.begun)
	chat, err := s.Store.Append(chat, parentID, append(messages, store.Message{Role: inference.Assistant, Text: by.begun, Run: new(meter.Read().Run)})...)
	if err != nil {
		return nil, err
	}
	thread, err := s.Store.Thread(chat.ID)
	if err != nil {
		return nil, err
	}
	work := &generation{service: s, model: by.model, meter: meter, options: s.OptionsFor(chat, by.model), thread: thread}
	s.reply = &Reply{Chat: chat, Thread: thread, meter: meter}
	s.reply.begin(work)
	return s.reply, nil
}

// OptionsFor gives a chat's options for another model: what was saved for the chat's
// own model gives way to the other's, and what suits only the chat's engine is dropped.
func (s *Service) OptionsFor(chat store.Chat, model string) store.Options {
	options := chat.Options
	if model == chat.Model {
		return options
	}
	from, to := s.Store.ModelOptions(chat.Model), s.Store.ModelOptions(model)
	if s.EngineOf != nil {
		fromEngine, toEngine := s.EngineOf(chat.Model), s.EngineOf(model)
		options.Load = engines.Carry(options.Load, fromEngine, toEngine)
		from.Load = engines.Carry(from.Load, fromEngine, toEngine)
	}
	return options.Rebase(from, to)
}

// LoadedModel returns the model that was last loaded and not unloaded, or "".
func (s *Service) LoadedModel() string {
	resident := s.scheduler().Resident()
	if resident == nil {
		return ""
	}
	if latest := s.acquired.Load(); latest != nil && latest.ref == resident.Ref {
		return latest.asked
	}
	return resident.Ref.String()
}

// Stop ends the running reply, if any, and waits until it is saved.
func (s *Service) Stop() {
	s.mu.Lock()
	reply := s.reply
	s.mu.Unlock()
	if reply != nil {
		reply.Cancel()
		<-reply.Done()
	}
}

// Unload stops any reply and frees the model's memory.
func (s *Service) Unload() error {
	s.Stop()
	return s.scheduler().Unload()
}

// Close stops any reply and ends what TokGauge started for the model. A model
// on Ollama stays loaded for as long as Ollama likes.
func (s *Service) Close() error {
	s.Stop()
	return s.scheduler().Close()
}

// Forget makes the next reply open its model anew, as after a change to a
// server's address or key.
func (s *Service) Forget() { s.scheduler().Forget() }

func titleOf(question string) string {
	const limit = 60
	line, _, _ := strings.Cut(strings.TrimSpace(question), "\n")
	title := []rune(strings.Join(strings.Fields(line), " "))
	if len(title) > limit {
		return strings.TrimSpace(string(title[:limit])) + "…"
	}
	return string(title)
}

package chat

import (
	"tokgauge/app/job"
	"tokgauge/app/readout"
	"tokgauge/app/store"
)

// The stages of a reply's job.
const (
	stageMeasuring = "Measuring this machine's memory"
	stageLoading   = "Loading the model"
	stageReading   = "Reading the prompt"
	// StageWriting begins with the first token.
	StageWriting = "Writing"
)

// Reply is a reply in the making. Its job fails if a fault ended the reply or
// it could not be saved; being stopped is no failure.
type Reply struct {
	*job.Job
	// Chat is the chat as saved, with its ID and title.
	Chat store.Chat
	// Thread ends with the reply's own message, as it was before any text.
	Thread []store.Message
	meter  *readout.Meter
}

func (r *Reply) begin(work *generation) { r.Job = job.Start(work.run) }

// MessageID identifies the reply's message.
func (r *Reply) MessageID() int64 { return r.Thread[len(r.Thread)-1].ID }

// Read returns the text and figures so far.
func (r *Reply) Read() readout.Reading { return r.meter.Read() }

// Text returns the text so far, more cheaply than Read.
func (r *Reply) Text() (answer, reasoning string) { return r.meter.Text() }

package result

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"tokgauge/internal/units"
)

// Use is what a model is wanted for, with the targets that it must meet. A zero target is none.
type Use struct {
	Name string `json:"name"`
	// Speed is in tok/s.
	Speed      float64       `json:"speed,omitempty"`
	FirstToken time.Duration `json:"first_token_ns,omitempty"`
	// FirstAnswer is the wait through ReasoningTokens.
	FirstAnswer time.Duration `json:"first_answer_ns,omitempty"`
}

// ReasoningTokens is how long a model is taken to think before it answers.
const ReasoningTokens = 1000

// AgentCalls is the length of the chain of calls whose time is given for an agent.
const AgentCalls = 10

// The names of the uses that are judged in a way of their own.
const (
	Voice = "voice"
	Agent = "agent"
	Batch = "batch"
)

// Uses have the default targets. The first is the default use.
var Uses = []Use{
	{Name: "chat", Speed: 30, FirstToken: time.Second},
	{Name: "coding", Speed: 80},
	{Name: Voice, Speed: 80, FirstToken: 300 * time.Millisecond},
	{Name: Agent, Speed: 80},
	{Name: "reasoning", FirstAnswer: 10 * time.Second},
	{Name: Batch},
}

// UseNames lists the uses for a person to choose from.
func UseNames() string {
	var names []string
	for _, use := range Uses {
		names = append(names, use.Name)
	}
	return strings.Join(names, ", ")
}

// FindUse looks a typed name up in Uses.
func FindUse(typed string) (Use, error) {
	name, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", " "), " ") // "agent loop"
	for _, use := range Uses {
		if use.Name == name {
			return use, nil
		}
	}
	return Use{}, fmt.Errorf("there is no use called %q; choose from %s", typed, UseNames())
}

// Target words the targets: "30 tok/s and a first token within 1 s".
func (u Use) Target() string {
	var parts []string
	if u.Speed > 0 {
		parts = append(parts, strings.TrimSuffix(units.Number(u.Speed), ".0")+" tok/s")
	}
	if u.FirstToken > 0 {
		parts = append(parts, fmt.Sprintf("a first token within %g s", u.FirstToken.Seconds()))
	}
	if u.FirstAnswer > 0 {
		parts = append(parts, fmt.Sprintf("an answer within %g s", u.FirstAnswer.Seconds()))
	}
	return strings.Join(parts, " and ")
}

// Validate refuses targets that mean nothing.
func (u Use) Validate() error {
	const fastest = 1e6 // tok/s
	switch sound := u.Speed >= 0 && u.Speed < fastest; {
	case !sound || u.FirstToken < 0 || u.FirstAnswer < 0:
		return errors.New("a target is negative or absurd; give a speed such as 30 and a wait such as 2 s")
	case u.Name != Batch && u.Target() == "":
		return errors.New("there is no target to meet; give at least one")
	}
	return nil
}

// AnswerTime is the wait through a model's reasoning, at a speed in tok/s.
func AnswerTime(speed float64, firstToken time.Duration) time.Duration {
	return firstToken + time.Duration(ReasoningTokens/speed*float64(time.Second))
}

// Shortfall is the factor by which the worst target is missed; up to 1 all are
// met. A first token of 0 is unknown, and is not held against the model.
func (u Use) Shortfall(speed float64, firstToken time.Duration) float64 {
	worst := u.Speed / speed
	if u.FirstToken > 0 {
		worst = max(worst, firstToken.Seconds()/u.FirstToken.Seconds())
	}
	if u.FirstAnswer > 0 {
		worst = max(worst, AnswerTime(speed, firstToken).Seconds()/u.FirstAnswer.Seconds())
	}
	return worst
}

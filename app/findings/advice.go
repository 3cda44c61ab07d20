package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"tokgauge/app/readout"
	"tokgauge/app/result"
	"tokgauge/internal/units"
)

// Advice says in one sentence what to pick for a use, and why.
type Advice struct {
	// Verdict is the pick, and Reason goes on from it in lower case.
	Verdict, Reason string
	// Meets is false if the pick is only the nearest to the target.
	Meets bool
}

// Sentence is the verdict with its reason.
func (a Advice) Sentence() string { return a.Verdict + ": " + a.Reason + "." }

// The divergences up to which a loss gets each word. They are rules of thumb.
const (
	negligibleLoss = 0.01
	smallLoss      = 0.05
	noticeableLoss = 0.2
)

var lossHelp = fmt.Sprintf("A rule of thumb for the divergence: negligible up to %g, small up to %g, noticeable up to %g, and large above that.", negligibleLoss, smallLoss, noticeableLoss)

func (e Entry) loss() string {
	switch {
	case e.Divergence == nil:
		return readout.Unknown
	case *e.Divergence == 0:
		return "none"
	case *e.Divergence <= negligibleLoss:
		return "negligible"
	case *e.Divergence <= smallLoss:
		return "small"
	case *e.Divergence <= noticeableLoss:
		return "noticeable"
	}
	return "large"
}

// advise picks the best model that meets the targets, or else the best of
// those that are, within the noise, the nearest to them.
func advise(entries []Entry, use result.Use, label func(Entry) string) (advice *Advice) {
	if use.Name == result.Batch {
		advice = adviseBatch(entries, use, label)
	} else {
		advice = adviseOneUser(entries, use, label)
	}
	if advice != nil && slices.ContainsFunc(entries, Entry.HasTooFewRounds) {
		advice.Reason += ", on too few rounds to be sure"
	}
	return advice
}

func adviseOneUser(entries []Entry, use result.Use, label func(Entry) string) *Advice {
	all := only(entries, func(e Entry) bool { return e.IsBaseline() && e.Speed != nil })
	if len(all) == 0 {
		return nil
	}
	list := shortlist(all, use)
	pick, why := best(list.candidates)
	opening, reason := fmt.Sprintf("For %s, pick %s", use.Name, label(pick)), list.alone
	switch {
	case len(all) == 1 && list.caveat == "":
		opening, reason = fmt.Sprintf("%s will do for %s", label(pick), use.Name), "it meets the target of "+use.Target()
		if pick.FirstToken == nil && use.Speed > 0 {
			reason = "it reaches " + result.Use{Speed: use.Speed}.Target()
		}
	case len(all) == 1:
		return &Advice{Verdict: label(pick) + " falls short for " + use.Name, Reason: fmt.Sprintf("it gives %s, and the target is %s", pick.evidence(use), use.Target())}
	case len(list.candidates) > 1:
		reason = fmt.Sprintf("of those that %s, it %s", list.shared, why)
	}
	return &Advice{Verdict: opening, Reason: fmt.Sprintf("%s (%s)%s", reason, pick.evidence(use), list.caveat), Meets: list.caveat == ""}
}

// firstToken is 0 if it is unknown.
func (e Entry) firstToken() time.Duration { return result.FromMillis(*cmp.Or(e.FirstToken, new(0.0))) }

// meets does not hold an unknown wait against a model; its evidence names it.
func (e Entry) meets(use result.Use) bool { return use.Shortfall(*e.Speed, e.firstToken()) <= 1 }

// finalists are the models that come nearest to a use's targets.
type finalists struct {
	candidates []Entry
	// shared completes "those that …", and alone stands in its place for a single one.
	shared, alone string
	// caveat is empty if they meet every target.
	caveat string
}

func shortlist(all []Entry, use result.Use) finalists {
	if meeting := only(all, func(e Entry) bool { return e.meets(use) }); len(meeting) > 0 {
		return finalists{meeting, "meet the target of " + use.Target(), "it alone meets the target of " + use.Target(), ""}
	}
	missed := ", though none meets the target of " + use.Target()
	if timed := only(all, func(e Entry) bool { return e.FirstToken != nil }); use.Name == result.Voice && len(timed) > 0 {
		quickest := slices.MinFunc(timed, func(a, b Entry) int { return cmp.Compare(*a.FirstToken, *b.FirstToken) })
		return finalists{asGoodAs(quickest, timed, result.FirstToken), "start soonest, within the noise", "it starts soonest", missed}
	}
	if fast := only(all, func(e Entry) bool { return use.Speed > 0 && *e.Speed >= use.Speed }); len(fast) > 0 {
		speed, wait := result.Use{Speed: use.Speed}.Target(), result.Use{FirstToken: use.FirstToken, FirstAnswer: use.FirstAnswer}.Target()
		return finalists{fast, "reach " + speed, "it alone reaches " + speed, ", though it misses the target of " + wait}
	}
	fastest := slices.MaxFunc(all, func(a, b Entry) int { return cmp.Compare(*a.Speed, *b.Speed) })
	return finalists{asGoodAs(fastest, all, result.Speed), "are fastest, within the noise", "it is the fastest", missed}
}

func asGoodAs(leader Entry, all []Entry, metric result.Metric) []Entry {
	return only(all, func(e Entry) bool {
		difference := e.Against(leader.Result, metric)
		return e.ID == leader.ID || difference != nil && difference.Certainty == result.WithinNoise
	})
}

// best goes by quality where one reference measured it for all, and by size otherwise.
func best(candidates []Entry) (pick Entry, why string) {
	faster := func(a, b Entry) int { return cmp.Compare(*a.Speed, *b.Speed) }
	if slices.ContainsFunc(candidates, func(e Entry) bool { return e.Divergence == nil || e.QualityReference != candidates[0].QualityReference }) {
		if len(valuesOf(candidates, func(e Entry) string { return fmt.Sprint(e.SizeBytes) })) == 1 {
			return slices.MaxFunc(candidates, faster), "had the highest median speed"
		}
		return slices.MaxFunc(candidates, func(a, b Entry) int {
			if a.Parameters > 0 && b.Parameters > 0 && !a.sameModel(b) {
				return cmp.Compare(a.Parameters, b.Parameters)
			}
			return cmp.Or(cmp.Compare(a.SizeBytes, b.SizeBytes), faster(a, b))
		}), "is the largest, by parameters and then by bits, which usually means the most able"
	}
	if lossless := only(candidates, func(e Entry) bool { return *e.Divergence <= negligibleLoss }); len(lossless) > 1 {
		return slices.MinFunc(lossless, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.SizeBytes, b.SizeBytes), faster(b, a)) }),
			"is the smallest that loses next to no quality"
	}
	return slices.MinFunc(candidates, func(a, b Entry) int { return cmp.Or(cmp.Compare(*a.Divergence, *b.Divergence), faster(b, a)) }), "loses the least quality"
}

// evidence lists the figures that matter for a use.
func (e Entry) evidence(use result.Use) string {
	parts := []string{e.Show(result.Speed) + " tok/s"}
	switch {
	case use.FirstToken == 0:
	case e.FirstToken == nil:
		parts = append(parts, "but the first token was not timed")
	case e.PromptTokens == 0:
		parts = append(parts, "first token in "+e.Show(result.FirstToken))
	default:
		parts = append(parts, fmt.Sprintf("first token in %s after %s", e.Show(result.FirstToken), units.Plural(int(e.PromptTokens), "token")))
	}
	if use.FirstAnswer > 0 {
		parts = append(parts, fmt.Sprintf("an answer in %s%s after %s of reasoning",
			readout.EstimateMark, units.Duration(result.AnswerTime(*e.Speed, e.firstToken())), units.Plural(result.ReasoningTokens, "token")))
	}
	if use.Name == result.Agent && e.Latency != nil {
		parts = append(parts, fmt.Sprintf("%s%s for a chain of %d such calls", readout.EstimateMark, units.Duration(result.FromMillis(result.AgentCalls**e.Latency)), result.AgentCalls))
	}
	if e.Divergence != nil && *e.Divergence > 0 {
		parts = append(parts, "KL divergence "+e.Show(result.Divergence))
	}
	return strings.Join(parts, ", ")
}

func adviseBatch(entries []Entry, use result.Use, label func(Entry) string) *Advice {
	all := only(entries, func(e Entry) bool { return e.Depth == 0 && e.Throughput != nil && e.Speed != nil })
	if len(all) == 0 {
		return nil
	}
	var caveat string
	if meeting := only(all, func(e Entry) bool { return e.meets(use) }); len(meeting) == 0 {
		caveat = ", though none gives each user " + use.Target()
	} else if len(meeting) < len(all) {
		all, caveat = meeting, ", of those that give each user "+use.Target()
	}
	if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Users > 1 }) {
		caveat += "; several users at once may give more, but were not measured"
	}
	pick, verdict := slices.MaxFunc(all, func(a, b Entry) int { return cmp.Compare(*a.Throughput, *b.Throughput) }), "it has the highest total throughput"
	if candidates := asGoodAs(pick, all, result.Throughput); len(candidates) > 1 {
		var why string
		pick, why = best(candidates)
		verdict = "of those with the highest total throughput, within the noise, it " + why
	}
	return &Advice{Meets: pick.meets(use), Verdict: fmt.Sprintf("For batch work, pick %s with %s", label(pick), units.Plural(pick.Users, "user")),
		Reason: fmt.Sprintf("%s (%s tok/s in all, %s for each user)%s", verdict, pick.Show(result.Throughput), pick.Show(result.Speed), caveat)}
}

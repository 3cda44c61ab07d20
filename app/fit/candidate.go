package fit

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"tokgauge/app/engines"
	"tokgauge/app/library"
	"tokgauge/app/predict"
	"tokgauge/inference"
	"tokgauge/inference/gguf"
	"tokgauge/inference/gguf/synth"
	"tokgauge/inference/placement"
)

// Candidate is a model in one quantization, known by its header or its published dimensions.
type Candidate struct {
	Name, Quant string
	// Ref is set for a model that is here, and Repository, as "pull" takes it, for one to download.
	Ref, Repository string

	shape gguf.Shape
	needs gguf.Needs
	work  placement.Work
	// fingerprint is its file's, if it is here.
	fingerprint string
	// ownContextTokens is the model's own setting on its server, or 0.
	ownContextTokens int
	// capability is its Entry's.
	capability float64
	// isFromHeader is set if its Repository names the very file whose header was read.
	isFromHeader bool
}

func newCandidate(name, quant string, shape gguf.Shape) Candidate {
	return Candidate{Name: name, Quant: quant, shape: shape, needs: shape.Needs(), work: placement.Of(shape)}
}

// SizeBytes is that of its weights.
func (m Candidate) SizeBytes() int64 { return m.work.WeightBytes }

// Parameters counts all experts.
func (m Candidate) Parameters() int64 { return m.work.Parameters }

// Title is "Llama 3.1 8B at Q4_K_M".
func (m Candidate) Title() string {
	return strings.TrimSuffix(m.Name+" at "+m.Quant, " at ")
}

// QuantLabel is a quantization's name, as GGUF spells it.
func QuantLabel(quant string) string { return quant }

func (m Candidate) identity() predict.Model {
	return predict.Model{Parameters: m.work.Parameters, WeightBytes: m.work.WeightBytes}
}

func (m Candidate) at(quant string) Candidate {
	other := newCandidate(m.Name, quant, synth.Quantized(m.shape, quant))
	other.capability = m.capability
	return other
}

// hasCache reports whether the header shows what the model keeps of its context.
func (m Candidate) hasCache() bool { return len(m.work.Cache) > 0 || m.work.StateBytes > 0 }

func (m Candidate) traits() gguf.Traits { return gguf.TraitsOf(m.shape.Architecture) }

func (m Candidate) isKnown() bool {
	return m.traits().Known || engines.BundledLacks(gguf.Needs{Architecture: m.shape.Architecture}) == ""
}

// isUnpredictable holds for diffusion and encoder models, and for experts of which the header does not say how many are read.
func (m Candidate) isUnpredictable() bool {
	if m.traits().NotAutoregressive {
		return true
	}
	experts := slices.Max(append([]int64{0}, m.shape.Numbers["expert_count"]...))
	used := slices.Max(append([]int64{0}, m.shape.Numbers["expert_used_count"]...))
	sparse := experts > 1 && used != experts
	return sparse && m.work.ExpertBytes == 0
}

// unmodeledReason says why the usual arithmetic may not hold, or is "".
func (m Candidate) unmodeledReason() string {
	switch {
	case m.isUnpredictable():
		return "It does not write one token after another from weights that its header explains, so its speed is unknown."
	case !m.hasCache():
		return "Its header shows no attention heads, so the memory for its context is unknown and the range is wide."
	case !m.isKnown():
		return fmt.Sprintf("TokGauge does not know the architecture %q, and takes it for a transformer, so the memory may differ and the range is wide.", m.shape.Architecture)
	case m.work.StateBytes > 0 || int64(len(m.work.Cache)) < m.work.Layers || m.traits().UntimedLayers:
		return "It has recurrent or other layers whose work calibration does not time, so the range is wide."
	}
	return ""
}

// Find takes a model of the library or of Ollama, a file, a name from the
// catalogue, or a repository, of which it fetches only the header.
func (s *Service) Find(ctx context.Context, typed string) ([]Candidate, error) {
	model, err := s.Library.Resolve(typed, "")
	if err == nil {
		return only(s.describe(ctx, model))
	}
	if listed := s.fromCatalogue(typed); len(listed) > 0 {
		return listed, nil
	}
	name, quant, _ := strings.Cut(typed, ":")
	if others := s.fromCatalogue(name); len(others) > 0 && !strings.Contains(name, "/") {
		repository, _, _ := strings.Cut(others[0].Repository, ":")
		return nil, fmt.Errorf("the catalogue has %s at %s only; for another, name its file, as in %s:%s", name, strings.Join(slices.Concat(Quants, otherQuants), ", "), repository, quant)
	}
	if _, missing := os.Stat(library.ExpandPath(typed)); missing != nil && library.IsRepository(typed) && !isPath(typed) {
		return only(s.fromRepository(ctx, typed))
	}
	return nil, err
}

func isPath(typed string) bool {
	typed = strings.Trim(typed, ` "'`)
	isAddress := strings.Contains(typed, "/resolve/") || strings.Contains(typed, "/blob/") || strings.Contains(typed, ":")
	return strings.HasPrefix(typed, "/") || gguf.HasExtension(typed) && !isAddress
}

func only(candidate Candidate, err error) ([]Candidate, error) {
	if err != nil {
		return nil, err
	}
	return []Candidate{candidate}, nil
}

func (s *Service) fromRepository(ctx context.Context, typed string) (Candidate, error) {
	offer, _, err := s.Offer(ctx, typed)
	if err != nil {
		return Candidate{}, err
	}
	return s.fromOffer(ctx, offer, strings.TrimSpace(typed))
}

func (s *Service) fromOffer(ctx context.Context, offer library.Offer, repository string) (Candidate, error) {
	header, err := s.Library.RemoteHeader(ctx, offer)
	family, _ := gguf.SplitName(offer.Name)
	candidate := newCandidate(family, header.Quant, header.Shape)
	candidate.Repository, candidate.isFromHeader = repository, true
	candidate.capability = s.entryOf(family).Capability
	return candidate, err
}

// knownCandidate is a candidate with the state of the file that it was read from.
type knownCandidate struct {
	Candidate
	stamp string
}

func (s *Service) describe(ctx context.Context, model library.Model) (Candidate, error) {
	stamp := model.Ref + model.Fingerprint()
	s.mu.Lock()
	latest := s.latest
	s.mu.Unlock()
	if latest.stamp == stamp {
		return latest.Candidate, nil
	}
	candidate, err := s.read(ctx, model)
	candidate.Ref, candidate.fingerprint = model.Ref, model.Fingerprint()
	candidate.capability = s.entryOf(candidate.Name).Capability
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.latest = knownCandidate{candidate, stamp}
	}
	return candidate, err
}

func (s *Service) read(ctx context.Context, model library.Model) (Candidate, error) {
	if model.Path != "" {
		header, err := gguf.Read(model.Path)
		return newCandidate(model.Family(), header.Quant, header.Shape), err
	}
	backend, err := s.Library.OpenContext(ctx, model.Ref)
	if err != nil {
		return Candidate{}, err
	}
	if identifier, able := backend.(inference.Identifier); able {
		if told := identifier.Identify(ctx); told.Shape != nil && !told.Cloud {
			candidate := newCandidate(model.BareName(), told.Quant, *told.Shape)
			candidate.ownContextTokens = told.ContextTokens
			return candidate, nil
		}
	}
	return Candidate{}, fmt.Errorf("the server did not describe the tensors of %s; check that it runs and has the model, or give its GGUF file or repository", model.Name())
}

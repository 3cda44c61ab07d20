package gguf

import (
	"fmt"
	"slices"
	"strings"

	parser "github.com/gpustack/gguf-parser-go"
)

// Footprint is how much memory a model takes, and reads for each token.
type Footprint struct {
	// WeightBytes counts every tensor: what must fit.
	WeightBytes int64
	// ActiveBytes counts the weights read for one token.
	ActiveBytes int64
	// Cache has one entry for each layer that keeps a KV cache.
	Cache []CacheLayer
}

// CacheLayer is one layer's f16 KV cache.
type CacheLayer struct {
	BytesPerToken int64
	Window        int // tokens attended to; 0 means all
}

// BytesPerToken is the memory read to make one token at this context depth.
func (f Footprint) BytesPerToken(depth int) int64 {
	total := f.ActiveBytes
	for _, layer := range f.Cache {
		seen := depth
		if layer.Window > 0 {
			seen = min(depth, layer.Window)
		}
		total += layer.BytesPerToken * int64(seen)
	}
	return total
}

// CacheBytes is the size of the KV cache for a context, with sliding-window
// layers at full size too.
func (f Footprint) CacheBytes(contextTokens int) int64 {
	var total int64
	for _, layer := range f.Cache {
		total += layer.BytesPerToken * int64(contextTokens)
	}
	return total
}

// Tensor is a tensor's GGUF name and stored size.
type Tensor struct {
	Name  string
	Bytes int64
}

// Shape is a model's header as far as its footprint depends on it.
type Shape struct {
	Architecture string
	// Numbers holds the architecture's numeric keys without their prefix, such
	// as "attention.head_count". A key has one value, or one for each layer.
	Numbers map[string][]int64
	Tensors []Tensor
	// Layouts has an entry for each tensor, by its name.
	Layouts map[string]Layout
}

// Layout is how a tensor is stored.
type Layout struct {
	Type string // "F16", "Q4_K", …
	// Sizes start with the length of a row.
	Sizes []int64
}

// Elements is the number of weights.
func (l Layout) Elements() int64 {
	count := int64(1)
	for _, size := range l.Sizes {
		count *= size
	}
	return count
}

// Add appends a tensor, and reports whether its type is a known one.
func (s *Shape) Add(name string, layout Layout) bool {
	kind, known := TypeNumber(layout.Type)
	if !known {
		return false
	}
	if s.Layouts == nil {
		s.Layouts = map[string]Layout{}
	}
	trait, _ := parser.GGMLType(kind).Trait()
	s.Tensors = append(s.Tensors, Tensor{Name: name, Bytes: layout.Elements() / int64(trait.BlockSize) * int64(trait.TypeSize)})
	s.Layouts[name] = Layout{Type: parser.GGMLType(kind).String(), Sizes: layout.Sizes}
	return true
}

// TypeNumber is ggml's number for a tensor type.
func TypeNumber(name string) (number uint32, known bool) {
	const typeCount = 64 // above the highest
	for kind := range parser.GGMLType(typeCount) {
		if trait, _ := kind.Trait(); trait.BlockSize > 0 && strings.EqualFold(kind.String(), name) {
			return uint32(kind), true
		}
	}
	return 0, false
}

// number is a key's value for a layer, or fallback if the header lacks it.
func (s Shape) number(key string, layer int, fallback int64) int64 {
	switch values := s.Numbers[key]; {
	case len(values) == 1:
		return values[0]
	case layer < len(values):
		return values[layer]
	}
	return fallback
}

// Footprint works out the memory that the model takes and reads.
func (s Shape) Footprint() Footprint {
	var f Footprint
	for _, tensor := range s.Tensors {
		f.WeightBytes += tensor.Bytes
		f.ActiveBytes += s.ActiveBytes(tensor)
	}
	for _, layer := range s.attentionLayers() {
		if bytes := s.cacheBytesPerToken(layer); bytes > 0 {
			f.Cache = append(f.Cache, CacheLayer{BytesPerToken: bytes, Window: s.window(layer)})
		}
	}
	return f
}

// ActiveBytes is how much of a tensor is read for one token.
func (s Shape) ActiveBytes(tensor Tensor) int64 {
	experts, used := s.number("expert_count", 0, 0), s.number("expert_used_count", 0, 0)
	isOutput := func(t Tensor) bool { return t.Name == "output.weight" }
	switch {
	case tensor.Name == "token_embd.weight" && slices.ContainsFunc(s.Tensors, isOutput), isUnreadForText(tensor.Name):
		return 0
	case strings.Contains(tensor.Name, "_exps.") && 0 < used && used <= experts:
		return tensor.Bytes / experts * used
	}
	return tensor.Bytes
}

// isUnreadForText tells look-up tables and towers from weights that every token reads.
func isUnreadForText(name string) bool {
	return isTower(name) || strings.HasPrefix(name, "per_layer_token_embd.") || strings.HasPrefix(name, "position_embd.")
}

// isTower tells vision and audio weights from the language model's.
func isTower(name string) bool {
	head, _, _ := strings.Cut(name, ".")
	return head == "v" || head == "a" || head == "mm"
}

// attentionLayers finds the layers with a KV cache by their tensors, since
// hybrid models mix them with recurrent layers in many patterns.
func (s Shape) attentionLayers() []int {
	keys, fused, recurrent := map[int]bool{}, map[int]bool{}, map[int]bool{}
	for _, tensor := range s.Tensors {
		var layer int
		var part string
		if _, err := fmt.Sscanf(tensor.Name, "blk.%d.%s", &layer, &part); err != nil || layer < 0 {
			continue
		}
		switch {
		case part == "attn_k.weight", part == "attn_kv_a_mqa.weight":
			keys[layer] = true
		case part == "attn_qkv.weight":
			fused[layer] = true
		case strings.HasPrefix(part, "ssm_"):
			recurrent[layer] = true
		}
	}
	var layers []int
	for layer := range keys {
		layers = append(layers, layer)
	}
	for layer := range fused {
		if !keys[layer] && !recurrent[layer] {
			layers = append(layers, layer)
		}
	}
	slices.Sort(layers)
	return layers
}

func (s Shape) cacheBytesPerToken(layer int) int64 {
	const f16Bytes = 2
	heads := s.number("attention.head_count", layer, 0)
	if heads <= 0 {
		return 0
	}
	headSize := s.number("embedding_length", layer, 0) / heads
	key := s.number("attention.key_length", layer, headSize)
	value := s.number("attention.value_length", layer, headSize)
	return s.number("attention.head_count_kv", layer, heads) * (key + value) * f16Bytes
}

// fullAttentionPeriods gives, for architectures whose header does not, how
// often a layer sees the whole context: the last of every so many.
var fullAttentionPeriods = map[string]int64{
	"gemma2": 2, "gemma3": 6, "gemma3n": 5, "gpt-oss": 2, "gptoss": 2, "cohere2": 4, "exaone4": 4,
	"olmo2": 4, "llama4": 4, "afmoe": 4, "smallthinker": 4,
}

func (s Shape) window(layer int) int {
	const patternKey = "attention.sliding_window_pattern"
	sliding := false
	if len(s.Numbers[patternKey]) > 1 {
		sliding = s.number(patternKey, layer, 0) != 0
	} else if period := s.number(patternKey, 0, fullAttentionPeriods[s.Architecture]); period > 0 {
		sliding = int64(layer)%period != period-1
	}
	if !sliding {
		return 0
	}
	return int(s.number("attention.sliding_window", layer, map[string]int64{"llama4": 8192, "gemma2": 4096}[s.Architecture]))
}

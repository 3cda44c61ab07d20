package gguf

import (
	"fmt"
	"slices"
	"strings"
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

// CacheBytes is the size of the KV cache for a context. The bundled engine
// keeps sliding-window layers at full size, so that any prefix can be reused.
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
	experts, used := s.number("expert_count", 0, 0), s.number("expert_used_count", 0, 0)
	tiedOutput := !slices.ContainsFunc(s.Tensors, func(t Tensor) bool { return t.Name == "output.weight" })
	for _, tensor := range s.Tensors {
		f.WeightBytes += tensor.Bytes
		switch {
		case tensor.Name == "token_embd.weight" && !tiedOutput, isUnreadForText(tensor.Name):
		case strings.Contains(tensor.Name, "_exps.") && 0 < used && used <= experts:
			f.ActiveBytes += tensor.Bytes / experts * used
		default:
			f.ActiveBytes += tensor.Bytes
		}
	}
	for _, layer := range s.attentionLayers() {
		if bytes := s.cacheBytesPerToken(layer); bytes > 0 {
			f.Cache = append(f.Cache, CacheLayer{BytesPerToken: bytes, Window: s.window(layer)})
		}
	}
	return f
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
	return int(s.number("attention.sliding_window", layer, 0))
}

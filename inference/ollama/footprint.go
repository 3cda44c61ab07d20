package ollama

import (
	"encoding/json"
	"strings"

	parser "github.com/gpustack/gguf-parser-go"
	"github.com/ollama/ollama/api"

	"tokgauge/inference/gguf"
)

// footprintOf is nil unless the server describes every tensor in known terms.
func footprintOf(show *api.ShowResponse) *gguf.Footprint {
	if len(show.Tensors) == 0 {
		return nil
	}
	architecture, _ := show.ModelInfo["general.architecture"].(string)
	shape := gguf.Shape{Architecture: architecture, Numbers: map[string][]int64{}}
	for name, value := range show.ModelInfo {
		if key, ours := strings.CutPrefix(name, architecture+"."); ours {
			text, _ := json.Marshal(value) // it came from JSON
			shape.Numbers[key] = wholeNumbers(string(text))
		}
	}
	for _, tensor := range show.Tensors {
		bytes, known := tensorBytes(tensor)
		if !known {
			return nil
		}
		shape.Tensors = append(shape.Tensors, gguf.Tensor{Name: tensor.Name, Bytes: bytes})
	}
	return new(shape.Footprint())
}

// wholeNumbers reads a JSON integer, or an array of integers or booleans.
func wholeNumbers(text string) []int64 {
	text = strings.NewReplacer("true", "1", "false", "0", "[", "", "]", "", "null", "").Replace(text)
	var numbers []int64
	if json.Unmarshal([]byte("["+text+"]"), &numbers) != nil {
		return nil
	}
	return numbers
}

func tensorBytes(tensor api.Tensor) (bytes int64, known bool) {
	const typeCount = 64 // above the highest ggml type id
	for kind := range parser.GGMLType(typeCount) {
		trait, _ := kind.Trait()
		if trait.BlockSize > 0 && strings.EqualFold(kind.String(), tensor.Type) {
			elements := uint64(1)
			for _, size := range tensor.Shape {
				elements *= size
			}
			return int64(elements / trait.BlockSize * trait.TypeSize), true
		}
	}
	return 0, false
}

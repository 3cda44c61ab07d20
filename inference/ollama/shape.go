package ollama

import (
	"encoding/json"
	"strings"

	"github.com/ollama/ollama/api"

	"tokgauge/inference/gguf"
)

// shapeOf is nil unless the server describes every tensor in known terms.
func shapeOf(show *api.ShowResponse) *gguf.Shape {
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
		layout := gguf.Layout{Type: tensor.Type}
		for _, size := range tensor.Shape {
			layout.Sizes = append(layout.Sizes, int64(size))
		}
		if !shape.Add(tensor.Name, layout) {
			return nil
		}
	}
	return &shape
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

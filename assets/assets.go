// Package assets holds the files that are built into the program.
package assets

import _ "embed"

// Icon is the application's icon, a PNG drawn from icon.svg.
//
//go:embed icon.png
var Icon []byte

// EvaluationText is what quality is measured on by default: a story, answers,
// code and sums, written for TokGauge by a language model. Figures from another
// text do not compare, so a change to it needs a new name in results.
//
//go:embed evaluation.txt
var EvaluationText string

// Catalogue is JSON: well-known open models, smallest first, with the dimensions
// of their published configs and a repository of their GGUF files.
//
//go:embed catalogue.json
var Catalogue []byte

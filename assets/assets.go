// Package assets holds the files that are built into the program.
package assets

import _ "embed"

// Icon is the application's icon, a PNG drawn from icon.svg.
//
//go:embed icon.png
var Icon []byte

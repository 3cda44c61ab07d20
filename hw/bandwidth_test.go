package hw

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The probe's figure is right only if it touches every line that it counts.
func TestTheProbeReadsEveryCacheLineOnce(t *testing.T) {
	const lines = 1024
	buffer := make([]uint64, lines*wordsPerLine)
	for line := range lines {
		buffer[line*wordsPerLine] = uint64(line)
	}
	assert.EqualValues(t, lines*(lines-1)/2, readLines(buffer))
}

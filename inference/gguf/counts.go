package gguf

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
)

// maxHeaderBytes is several times the largest published vocabulary.
const maxHeaderBytes = 64 << 20

// GGUF's types of value that have no fixed size.
const stringType, arrayType = 8, 9

var valueSizes = map[uint64]uint64{0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}

// countChecker walks a header without keeping any of it.
type countChecker struct {
	input  *bufio.Reader
	left   uint64 // of maxHeaderBytes
	absurd bool
	// ended is set by any other fault, which the parser will name.
	ended bool
}

// hasAbsurdCounts reports whether a header claims more than any real one holds.
// The parser believes any count that the file is large enough for, which for a
// model can mean gigabytes of memory and minutes.
func hasAbsurdCounts(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return walkHeader(file)
}

// CopyHeader copies a file's header, and little more, from a stream of the file.
func CopyHeader(to io.Writer, from io.Reader) { walkHeader(io.TeeReader(from, to)) }

func walkHeader(file io.Reader) (absurd bool) {
	c := &countChecker{input: bufio.NewReaderSize(file, 64<<10), left: maxHeaderBytes}
	c.skip(1, 4) // the magic
	if version := c.number(4); version != 2 && version != 3 {
		return false
	}
	tensors, entries := c.number(8), c.number(8)
	c.repeat(entries, 13, func() {
		c.value(stringType)
		c.value(c.number(4))
	})
	c.repeat(tensors, 32, func() {
		c.value(stringType)
		c.skip(c.number(4), 8) // the dimensions
		c.skip(1, 12)          // the type and the offset
	})
	return c.absurd
}

func (c *countChecker) fits(count, size uint64) bool {
	if !c.ended && count > c.left/size {
		c.absurd, c.ended = true, true
	}
	return !c.ended
}

func (c *countChecker) skip(count, size uint64) {
	if c.fits(count, size) {
		_, err := c.input.Discard(int(count * size))
		c.left, c.ended = c.left-count*size, err != nil
	}
}

func (c *countChecker) number(size uint64) uint64 {
	var bytes [8]byte
	if c.fits(1, size) {
		_, err := io.ReadFull(c.input, bytes[:size])
		c.left, c.ended = c.left-size, err != nil
	}
	return binary.LittleEndian.Uint64(bytes[:])
}

func (c *countChecker) repeat(count, leastSize uint64, read func()) {
	for ; count > 0 && c.fits(count, leastSize); count-- {
		read()
	}
}

func (c *countChecker) value(kind uint64) {
	count := uint64(1)
	if kind == arrayType {
		kind, count = c.number(4), c.number(8)
	}
	switch {
	case kind == stringType:
		c.repeat(count, 8, func() { c.skip(c.number(8), 1) })
	case valueSizes[kind] > 0:
		c.skip(count, valueSizes[kind])
	case kind == arrayType && !c.ended: // llama.cpp reads no nested arrays
		c.absurd, c.ended = true, true
	default:
		c.ended = true
	}
}

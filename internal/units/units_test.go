package units

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{"271 MB", Size(270_885_000)}, {"4.9 GB", Size(4_920_000_000)}, {"1.0 GB", Size(999_900_000)}, {"12 bytes", Size(12)},
		{"12.0 GiB", Memory(12 * GiB)},
		{"0.04", Number(0.04)}, {"53.8", Number(53.84)}, {"100", Number(99.97)}, {"1,420", Number(1420.2)},
		{"1,234,567", Count(1234567)}, {"1 token", Plural(1, "token")}, {"0 tokens", Plural(0, "token")},
		{"23 ms", Duration(23 * time.Millisecond)}, {"0.19 s", Duration(190 * time.Millisecond)}, {"12.4 s", Duration(12400 * time.Millisecond)},
	} {
		assert.Equal(t, c[0], c[1])
	}
}

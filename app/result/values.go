package result

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"tokgauge/internal/units"
)

// Text is a fact that is null in JSON when it is unknown.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) { return nullIfZero(string(t)) }

// Count is a number that is never 0, which stands for unknown and is null in JSON.
type Count int64

// MarshalJSON implements json.Marshaler.
func (c Count) MarshalJSON() ([]byte, error) { return nullIfZero(int64(c)) }

func nullIfZero[T string | int64](value T) ([]byte, error) {
	if value == *new(T) {
		return []byte("null"), nil
	}
	return json.Marshal(value)
}

// Millis is a duration that JSON holds in milliseconds.
type Millis time.Duration

// Float is the number of milliseconds.
func (m Millis) Float() float64 { return units.Milliseconds(time.Duration(m)) }

// FromMillis is the duration of a figure in milliseconds.
func FromMillis(figure float64) time.Duration {
	return time.Duration(math.Round(figure * float64(time.Millisecond)))
}

// MarshalJSON implements json.Marshaler.
func (m Millis) MarshalJSON() ([]byte, error) { return json.Marshal(m.Float()) }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Millis) UnmarshalJSON(text []byte) error {
	const longest = Millis(30 * 24 * time.Hour)
	var figure float64
	if json.Unmarshal(text, &figure) != nil || figure < 0 || figure > longest.Float() {
		return fmt.Errorf("%.20s is no time in milliseconds", text)
	}
	*m = Millis(FromMillis(figure))
	return nil
}

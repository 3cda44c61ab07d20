package cli

import (
	"errors"
	"fmt"
	"io"

	"tokgauge/internal/textfile"
)

func readPrompt(input io.Reader) (string, error) {
	switch text, err := textfile.Read(input); {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", fmt.Errorf("the prompt %w; send a part of it", err)
	case err != nil:
		return "", fmt.Errorf("standard input %w; pipe in a plain text file", err)
	default:
		return text, nil
	}
}

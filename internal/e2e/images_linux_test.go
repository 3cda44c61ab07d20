package e2e

import (
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/internal/testkit"
)

const colourQuestion = "What color is the circle?"

// smolVLM is the real model as scripts/smolvlm.sh makes it.
func smolVLM(t *testing.T) (model, projector string) {
	if os.Getenv("TEST_IMAGES") == "" {
		t.Skip("make test-images runs this")
	}
	folder := filepath.Join(root, "build/test-home/smolvlm")
	return filepath.Join(folder, "SmolVLM-256M-Instruct-F16.gguf"), filepath.Join(folder, "mmproj-SmolVLM-256M-Instruct-F16.gguf")
}

// askOfDisc gives the flags with which a chat shows its model a disc.
func askOfDisc(t *testing.T, ink color.Color, model ...string) []string {
	picture := testkit.Put(t, filepath.Join(t.TempDir(), "disc.png"), testkit.Disc(t, 256, 256, ink))
	return append([]string{"chat", "--attach", picture, "--temperature", "0", "--max-tokens", "12"}, model...)
}

var redInk, blueInk = color.NRGBA{R: 255, A: 255}, color.NRGBA{B: 255, A: 255}

func TestSmolVLMGetsItsProjectorAndEncodesAnImageOnce(t *testing.T) {
	t.Parallel()
	model, projector := smolVLM(t)
	hub := testkit.StartHub(t, map[string][]byte{filepath.Base(model): testkit.Content(t, model), filepath.Base(projector): testkit.Content(t, projector)})
	u := newUser(t).with("HF_ENDPOINT="+hub.URL, llamaServerOnPath(t), "TOKGAUGE_KERNELS="+filepath.Join(root, "bin/kernels"))
	pulled := strings.TrimSpace(u.run("", "pull", testkit.HubRepo).stdout)

	got := u.run(colourQuestion+"\nWhat shape is it?\n", askOfDisc(t, redInk, pulled, "-i")...)
	require.Zero(t, got.status, got.stderr)
	assert.Contains(t, got.stderr, "the model's projector (190 MB) is downloaded first")
	_, thread := u.saved()
	require.Len(t, thread, 4)
	assert.NotEmpty(t, thread[0].Attachments[0].Image)
	assert.Contains(t, strings.ToLower(thread[1].Text), "red")
	first, second := thread[1].Run, thread[3].Run
	require.NotNil(t, first.ImageTime)
	assert.Less(t, *first.ImageTime, *first.FirstToken)
	assert.Nil(t, second.ImageTime, "the image is in the cache")

	hub.Close()
	reply := u.json(askOfDisc(t, blueInk, pulled, colourQuestion)...)
	assert.Contains(t, strings.ToLower(reply["text"].(string)), "blue")
	assert.Positive(t, reply.number("image_encode_ms"))
}

func TestSmolVLMSeesOnAServerThatDoesNotTimeTheImage(t *testing.T) {
	t.Parallel()
	model, projector := smolVLM(t)
	sees := func(t *testing.T, u *user, model ...string) {
		reply := u.json(append(askOfDisc(t, blueInk, model...), colourQuestion)...)
		assert.Contains(t, strings.ToLower(reply["text"].(string)), "blue")
		assert.Nil(t, reply["image_encode_ms"])
		assert.Nil(t, reply["prompt_tokens_per_second"], "the server's time includes the image's")
	}
	t.Run("llama-server", func(t *testing.T) {
		address := startLlamaServer(t, model, "--mmproj", projector)
		sees(t, newUser(t).with("TOKGAUGE_API_KEY="+serverKey), "openai:remote", "--server", address)
	})
	t.Run("Ollama", func(t *testing.T) {
		modelfile := "FROM %s\nFROM " + projector + "\nTEMPLATE \"\"\"<|im_start|>User: {{ .Prompt }}<end_of_utterance>\nAssistant:\"\"\"\n"
		host := startOllamaWith(t, installed(t, "ollama"), modelfile, map[string]string{"seer": model})
		sees(t, newUser(t).with(host), "ollama:seer")
	})
}

package e2e

import (
	"image"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/internal/testkit"
)

func TestTheWindowFromFirstStartToASavedReply(t *testing.T) {
	starter(t) // skips where the hub is out of reach
	d := newDesktop(newUser(t)).open()
	download := d.find(accent, image.Rect(208, 380, 972, 680))
	require.Greater(t, download.Dx(), 300, "the starter is offered")
	d.click(download.Min.Add(download.Size().Div(2)))
	testkit.Eventually(t, "the starter is selected", func() bool {
		db := d.store()
		defer db.Close()
		return store.LastModel.Get(db) != ""
	})

	d.press("ctrl+p", "Tab")
	d.enter("0") // the temperature
	d.enter(capitalQuestion)
	reply := d.awaitReply(0)
	assert.Contains(t, reply.Text, "Paris")
	assert.Equal(t, readout.Complete, reply.Run.Status)
	assert.NotNil(t, reply.Run.Utilization())
	assert.False(t, d.find(accent, image.Rect(992, 440, 1260, 460)).Empty(), "the bandwidth gauge is filled")
	d.press("ctrl+shift+c")
	testkit.Eventually(t, "the reply is copied", func() bool {
		return d.tool("sh", "-c", "xclip -o -selection clipboard || true") == reply.Text
	})

	require.Len(t, workersOf(t, d.app.Process.Pid), 1)
	d.press("ctrl+u")
	testkit.Eventually(t, "the model is unloaded", func() bool { return len(workersOf(t, d.app.Process.Pid)) == 0 })

	d.quit()
	d.open().press("alt+Down")
	d.enter("And of Italy?")
	assert.Contains(t, d.awaitReply(reply.ID).Text, "Rome")
	chat, thread := d.saved()
	assert.Len(t, thread, 4)
	assert.Equal(t, new(0.0), chat.Options.Sampling.Temperature)
}

func TestStopRetryEditRenameExportAndDeleteInTheWindow(t *testing.T) {
	server := testkit.StartOllama(t, func(s testkit.Stream) {
		s.Say("About ", s.Request.Messages[0].Content)
		if s.Number == 0 {
			<-s.Gone
		}
		s.Done(`"eval_count":2`)
	})
	d := newDesktop(newUser(t).with("OLLAMA_HOST=" + server.URL)).open()
	testkit.Eventually(t, "Ollama's model replaces the offer", func() bool { return d.find(accent, image.Rect(208, 380, 972, 680)).Empty() })

	d.enter("cats")
	d.awaitText(1)
	d.press("Escape")
	stopped := d.awaitReply(0)
	assert.Equal(t, readout.Stopped, stopped.Run.Status)

	d.press("ctrl+r")
	retried := d.awaitReply(stopped.ID)
	assert.Equal(t, []int64{stopped.ID, retried.ID}, retried.Versions)

	d.press("ctrl+e")
	d.enter(" and dogs")
	assert.Equal(t, "About cats and dogs", d.awaitReply(retried.ID).Text)

	d.press("F2")
	d.enter("Pets")
	d.press("ctrl+s")
	d.xdotool("sleep", "1")
	d.press("Return")
	testkit.Eventually(t, "the chat is exported", func() bool {
		text, _ := os.ReadFile(filepath.Join(d.home, "Pets.md"))
		return assert.ObjectsAreEqual("# Pets\n\n## You\n\ncats and dogs\n", string(text[:min(len(text), 30)]))
	})

	d.press("ctrl+shift+d", "Tab", "space")
	testkit.Eventually(t, "the chat is deleted", func() bool {
		chat, _ := d.saved()
		return chat.ID == 0
	})
}

func TestTheWindowOutlivesItsEngineAndReloadsNothingUnasked(t *testing.T) {
	d := newDesktop(newUser(t)).startWith(starter(t))
	d.press("ctrl+p", "Tab")
	d.enter("0")
	d.enter(storyRequest)
	d.awaitText(1)
	require.NoError(t, workersOf(t, d.app.Process.Pid)[0].Kill())
	killed := d.awaitReply(0)
	assert.Contains(t, killed.Run.Problem, "the engine was killed")
	assert.NotEmpty(t, killed.Text)
	assert.Empty(t, workersOf(t, d.app.Process.Pid))

	d.quit()
	d.startWith(testkit.SmallGGUF(t, filepath.Join(t.TempDir(), "new.gguf"), "future9"))
	d.enter("Hi")
	assert.Contains(t, d.awaitReply(killed.ID).Run.Problem, `architecture "future9"`)
	d.await(problemRed, chatArea)
	assert.Empty(t, workersOf(t, d.app.Process.Pid))
}

func TestDownloadQuantizeAndChatFromTheModelsScreen(t *testing.T) {
	hub := testkit.StartHub(t, map[string][]byte{"Tiny-F16.gguf": testkit.Content(t, starter(t))})
	d := newDesktop(newUser(t).with("HF_ENDPOINT=" + hub.URL)).open()
	localTab, downloadTab, readyCard := image.Pt(300, 85), image.Pt(430, 85), image.Rect(1130, 735, 1180, 775)
	clickLink := func(area image.Rectangle) {
		d.await(accent, area)
		d.click(d.find(accent, area).Min.Add(image.Pt(4, 4)))
	}
	d.press("ctrl+l")
	d.click(downloadTab)
	d.enter(testkit.HubRepo)
	clickLink(image.Rect(1150, 225, 1240, 250)) // Download
	d.await(accent, readyCard)

	d.click(localTab)
	clickLink(image.Rect(1060, 225, 1145, 250)) // Quantize
	d.press("Tab", "space")
	testkit.Eventually(t, "Q8_0 and Q4_K_M are made", func() bool { return len(d.list("models")) == 3 })
	clickLink(readyCard) // Chat
	d.press("ctrl+p", "Tab")
	d.enter("0")
	d.enter(capitalQuestion)
	reply := d.awaitReply(0)
	assert.Contains(t, reply.Text, "Paris")
	assert.Contains(t, reply.Run.Model, "Tiny-")
}

func TestABenchmarkAndAReplayInTheWindow(t *testing.T) {
	const secondSeries = 0xe69f00
	server := testkit.StartOllama(t, func(s testkit.Stream) {
		for range 5 {
			time.Sleep(5 * time.Millisecond)
			s.Say("word ")
		}
		s.Done(`"eval_count":5`)
	})
	u := newUser(t).with("OLLAMA_HOST=" + server.URL)
	u.succeed("results", "import", filepath.Join(root, "app/exchange/testdata/llama-bench.csv"))
	d := newDesktop(u).startWith(testkit.ScriptedModel)
	page, run := image.Rect(208, 200, 1280, 800), image.Rect(1160, 100, 1260, 145)
	d.press("ctrl+b")
	d.await(accent, run)
	d.click(image.Pt(395, 81)) // Speed
	d.click(run.Min.Add(run.Size().Div(2)))
	testkit.Eventually(t, "the benchmark ends", func() bool {
		saved := u.list("results")
		return len(saved) == 2 && saved[0]["unfinished"] == false
	})
	d.await(0x56b4e9, page) // its bar

	d.press("ctrl+shift+b")
	testkit.Eventually(t, "the imported results have bars too", func() bool {
		d.xdotool("mousemove", "700", "600", "click", "5")
		return !d.find(secondSeries, page).Empty()
	})
	sidebar := image.Rect(0, 50, 208, 340)
	d.await(accent, sidebar)
	testkit.Eventually(t, "the replay dims the window", func() bool {
		d.click(image.Pt(1078, 81)) // Feel the difference, again if the window was still scrolling
		return d.find(accent, sidebar).Empty() && d.find(secondSeries, page).Empty()
	})
	d.press("Escape")
	d.await(accent, sidebar)
}

package e2e

import (
	"bufio"
	"encoding/binary"
	"image"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/readout"
	"tokgauge/app/store"
	"tokgauge/internal/testkit"
)

// The dark theme's colours, and the parts of the window at its starting size.
const accent, problemRed = 0x5cb6ff, 0xff8080

var (
	chatArea   = image.Rect(208, 70, 972, 680)
	replyLinks = image.Rect(900, chatArea.Min.Y, chatArea.Max.X, chatArea.Max.Y)
	sendButton = image.Rect(860, 730, 950, 780)
)

// desktop is the real window on a virtual display.
type desktop struct {
	*user
	app         *exec.Cmd
	display     string
	framebuffer []byte
}

func newDesktop(u *user) *desktop {
	testkit.Tool(u.tb, "xdotool")
	folder := u.tb.TempDir()
	server := exec.Command(testkit.Tool(u.tb, "Xvfb"), "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset", "-fbdir", folder)
	chosen, err := server.StdoutPipe()
	require.NoError(u.tb, err)
	background(u.tb, server)
	number, err := bufio.NewReader(chosen).ReadString('\n')
	require.NoError(u.tb, err)
	display := "DISPLAY=:" + strings.TrimSpace(number)
	screen, err := os.Open(filepath.Join(folder, "Xvfb_screen0"))
	require.NoError(u.tb, err)
	defer screen.Close()
	size, _ := screen.Seek(0, io.SeekEnd)
	// Mapped, as reading it for each look would take a core from what is being timed.
	framebuffer, err := syscall.Mmap(int(screen.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
	require.NoError(u.tb, err)
	u.tb.Cleanup(func() { _ = syscall.Munmap(framebuffer) })
	return &desktop{user: u.with(display, "FYNE_THEME=dark", "FYNE_SCALE=1"), display: display, framebuffer: framebuffer}
}

// open starts the window. When the test ends it must have logged no panic and
// no call from the wrong thread.
func (d *desktop) open() *desktop {
	var log strings.Builder
	d.tb.Cleanup(func() { assert.NotRegexp(d.tb, `panic|fyne\.Do|thread`, log.String()) })
	d.app = d.command()
	d.app.Stderr = &log
	background(d.tb, d.app)
	d.xdotool("search", "--sync", "--onlyvisible", "--name", "^TokGauge$", "windowmove", "0", "0", "windowfocus", "--sync")
	d.await(accent, sendButton)
	return d
}

func (d *desktop) quit() {
	_ = d.app.Process.Signal(os.Interrupt)
	require.NoError(d.tb, d.app.Wait())
}

func (d *desktop) tool(name string, args ...string) string {
	command := exec.Command(testkit.Tool(d.tb, name), args...)
	command.Env = append(os.Environ(), d.display)
	return testkit.Output(d.tb, command)
}

func (d *desktop) xdotool(args ...string) { d.tool("xdotool", args...) }

func (d *desktop) press(keys ...string) { d.xdotool(append([]string{"key"}, keys...)...) }

func (d *desktop) enter(text string) {
	d.xdotool("type", text)
	d.press("Return")
}

func (d *desktop) click(at image.Point) {
	d.xdotool("mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y), "sleep", "0.2", "click", "1")
}

// find returns the box around the pixels of a colour in an area of the screen.
func (d *desktop) find(rgb uint32, area image.Rectangle) (box image.Rectangle) {
	dump := d.framebuffer // in XWD format: a header, a colour map, pixels
	header := func(field int) int { return int(binary.BigEndian.Uint32(dump[4*field:])) }
	pixels, stride := dump[header(0)+12*header(19):], header(12)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			if binary.LittleEndian.Uint32(pixels[y*stride+4*x:])&0xffffff == rgb {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box
}

func (d *desktop) await(rgb uint32, area image.Rectangle) {
	d.tb.Helper()
	testkit.Eventually(d.tb, "colour "+strconv.FormatUint(uint64(rgb), 16)+" shows", func() bool { return !d.find(rgb, area).Empty() })
}

// awaitReply waits for a reply newer than the message after to end, on disk and
// then on screen, where its Retry link shows that the window has caught up.
func (d *desktop) awaitReply(after int64) (reply store.Message) {
	d.tb.Helper()
	testkit.Eventually(d.tb, "the reply ends", func() bool {
		time.Sleep(450 * time.Millisecond) // benchmarks wait here too, so ask seldom
		if _, thread := d.saved(); len(thread) > 0 {
			reply = thread[len(thread)-1]
		}
		return reply.ID > after && (reply.Run.Status != readout.Interrupted || reply.Run.Problem != "")
	})
	d.await(accent, replyLinks)
	return reply
}

func (d *desktop) startWith(model string) *desktop {
	db := d.store()
	defer db.Close()
	require.NoError(d.tb, store.LastModel.Set(db, model))
	return d.open()
}

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tokgauge/app/store"
)

// A locked keyring is stood in for by a session bus that never answers.
func TestCtrlCEndsEachCommandThatWaitsForTheKeyring(t *testing.T) {
	t.Parallel()
	address := "http://" + freeAddress(t)
	for _, line := range []string{
		"chat ollama:small --server box Hi", "bench ollama:small --server box", "fit ollama:small|box", "pull ollama:small --server box",
		"servers add box " + address, "servers remove box", "pull owner/model", "pull --list owner/model", "pull --search model", "fit owner/model", "fit --popular",
	} {
		t.Run(line, func(t *testing.T) {
			folder, err := os.MkdirTemp("", "bus") // a socket's path must be short
			require.NoError(t, err)
			defer func() { _ = os.RemoveAll(folder) }()
			bus, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "bus")})
			require.NoError(t, err)
			defer func() { _ = bus.Close() }()

			u := newUser(t).with("DBUS_SESSION_BUS_ADDRESS=unix:path="+bus.Addr().String(), "HF_ENDPOINT="+address)
			db := u.store()
			require.NoError(t, store.HubToken.Set(db, "in-keyring:token"))
			require.NoError(t, store.Servers.Set(db, []store.Server{{Name: "box", Address: address, Ollama: true, Key: "in-keyring:key", Models: []string{"small"}}}))
			require.NoError(t, db.Close())

			var stderr strings.Builder
			command := u.command(strings.Fields(line)...)
			command.Stderr = &stderr
			background(t, command)
			hung := time.AfterFunc(time.Minute, func() {
				_ = command.Process.Kill()
				_ = bus.Close()
			})
			defer hung.Stop()
			asking, err := bus.Accept()
			require.NoError(t, err, &stderr)
			defer func() { _ = asking.Close() }()
			require.NoError(t, command.Process.Signal(os.Interrupt))
			_ = command.Wait()
			assert.Equal(t, 130, command.ProcessState.ExitCode(), &stderr)
		})
	}
}

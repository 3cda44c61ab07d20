package chat

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"tokgauge/app/engines"
	"tokgauge/app/library"
	"tokgauge/app/readout"
	"tokgauge/inference"
)

func TestALockedKeyringHoldsUpNeitherSendingNorStopping(t *testing.T) {
	for _, thinking := range []inference.Thinking{"", inference.ThinkingOn} {
		f := newFixture(t, nil)
		f.Library = library.NewLibrary(t.TempDir(), f.Store, engines.New(f.Store, engines.BundledHost{}), f.Scheduler)
		f.chat.Options.Thinking = thinking
		asking := make(chan struct{}, 2)
		f.Open = func(string) (inference.Backend, string) {
			asking <- struct{}{}
			<-t.Context().Done()
			return nil, ""
		}
		f.begin("Hi")
		<-asking
		f.Stop()
		assert.Equal(t, readout.Stopped, f.saved().Run.Status)
	}
}

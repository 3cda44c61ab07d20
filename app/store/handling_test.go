package store

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"
	"pgregory.net/rapid"

	"tokgauge/app/readout"
	"tokgauge/inference"
	"tokgauge/internal/testkit"
)

func answer(text string) Message {
	return Message{Role: inference.Assistant, Text: text, Run: &readout.Run{OutputTokens: 7}}
}

// talk adds a question and its reply for each word, as "word?" and "word.".
func talk(t require.TestingT, s *Store, chat Chat, parentID int64, words ...string) (Chat, []Message) {
	var messages []Message
	for _, word := range words {
		messages = append(messages, Message{Role: inference.User, Text: word + "?"}, answer(word+"."))
	}
	chat, err := s.Append(chat, parentID, messages...)
	require.NoError(t, err)
	thread, err := s.Thread(chat.ID)
	require.NoError(t, err)
	return chat, thread
}

func transcriptOf(t require.TestingT, s *Store, chat Chat) (texts []string) {
	thread, err := s.Thread(chat.ID)
	require.NoError(t, err)
	for _, message := range thread {
		texts = append(texts, message.Text)
	}
	return texts
}

func temporary(t *testing.T) *Store {
	s, err := OpenTemporary()
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestDeletingAMessageKeepsTheRestOfTheChat(t *testing.T) {
	s := temporary(t)
	for index, want := range []string{"b? b. c? c.", "a? b? b. c? c.", "a? a. c? c.", "a? a. b? c? c.", "a? a. b? b.", "a? a. b? b. c?"} {
		chat, thread := talk(t, s, Chat{}, 0, "a", "b", "c")
		require.NoError(t, s.DeleteMessage(thread[index].ID))
		assert.Equal(t, strings.Fields(want), transcriptOf(t, s, chat))
	}
}

func TestDeletingAVersionShowsAnother(t *testing.T) {
	s := temporary(t)
	chat, thread := talk(t, s, Chat{}, 0, "a", "b", "c")
	_, thread = talk(t, s, chat, thread[1].ID, "x", "y")
	require.NoError(t, s.DeleteMessage(thread[2].ID))
	assert.Equal(t, strings.Fields("a? a. b? b. c? c."), transcriptOf(t, s, chat))
	matches, err := s.Matches("y?")
	require.NoError(t, err)
	assert.Empty(t, matches)
}

func TestNoDeletionLeavesADatabaseThatLooksDamaged(t *testing.T) {
	s := temporary(t)
	testkit.CheckSeeded(t, func(t *rapid.T) {
		chat, thread := talk(t, s, Chat{}, 0, "first", "second")
		for step := 0; step < 8 && len(thread) > 0; step++ {
			message := rapid.SampledFrom(thread).Draw(t, "message")
			var err error
			switch rapid.IntRange(0, 3).Draw(t, "action") {
			case 0:
				err = s.ShowVersion(chat.ID, rapid.SampledFrom(message.Versions).Draw(t, "version"))
			case 1:
				_, err = s.Append(chat, message.ParentID, Message{Role: message.Role, Text: strconv.Itoa(step), Run: message.Run})
			default:
				err = s.DeleteMessage(message.ID)
			}
			require.NoError(t, err)
			thread, err = s.Thread(chat.ID)
			require.NoError(t, err)
			var lost bool
			require.NoError(t, s.db.QueryRow(hasLostLinks).Scan(&lost))
			require.False(t, lost)
		}
		require.NoError(t, s.DeleteChat(chat.ID))
	})
}

func TestAnEditedReplyKeepsItsFiguresAndSaysSo(t *testing.T) {
	s := temporary(t)
	chat, thread := talk(t, s, Chat{}, 0, "a", "b")
	require.NoError(t, s.EditReply(thread[1].ID, "mine"))
	thread, err := s.Thread(chat.ID)
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("a? mine b? b."), transcriptOf(t, s, chat))
	assert.Equal(t, readout.Run{OutputTokens: 7, Edited: true}, *thread[1].Run)
}

func TestAMatchHasTheWordsAroundIt(t *testing.T) {
	s := temporary(t)
	chat, thread := talk(t, s, Chat{}, 0, "none", strings.Repeat("é", 99)+" the\n\nÄpfel (1%) fall")
	matches, err := s.Matches(" äPFEL (1% ")
	require.NoError(t, err)
	assert.Equal(t, map[int64]Match{chat.ID: {thread[2].ID, strings.Repeat("é", 37) + " the ", "Äpfel (1%", ") fall?"}}, matches)
}

func TestAPinLastsAndComesOff(t *testing.T) {
	s := temporary(t)
	for _, id := range []int64{1, 2, 2} {
		require.NoError(t, s.Pin(id, true))
	}
	require.NoError(t, s.Pin(1, false))
	assert.Equal(t, []int64{2}, PinnedChats.Get(s))
}

func TestATokenGoesToTheKeyringWhereThereIsOne(t *testing.T) {
	keyring.MockInit()
	path := filepath.Join(t.TempDir(), "db")
	s, err := Open(path)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, HubToken.Set(s, "hf_released"))
	s.UseKeyring()
	var stored []string
	for _, token := range []string{"hf_released", "hf_first", "hf_second"} {
		if token != "hf_released" {
			require.NoError(t, s.SetHubToken(token))
			assert.NotRegexp(t, "hf_", string(testkit.Content(t, path)))
		}
		stored = append(stored, HubToken.Get(s))
		secret, err := Reveal(t.Context(), HubToken.Get(s))
		require.NoError(t, err)
		assert.Equal(t, token, secret)
	}
	require.NoError(t, s.SetHubToken(""))
	for _, gone := range slices.Delete(stored, 0, 1) {
		_, err = Reveal(t.Context(), gone)
		assert.ErrorContains(t, err, "unlock the keyring, or save the key again")
	}

	keyring.MockInitWithError(keyring.ErrUnsupportedPlatform)
	require.NoError(t, s.SetHubToken("hf_plain"))
	assert.Equal(t, "hf_plain", HubToken.Get(s))
}

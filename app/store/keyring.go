package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/zalando/go-keyring"

	"tokgauge/internal/wait"
)

const (
	keyringService = "TokGauge"
	// keyringPrefix begins what the database holds in the place of a secret. The rest names its entry.
	keyringPrefix = "in-keyring:"
)

// UseKeyring has secrets go to the system's keyring from now on, where there is one. Call it before the store is shared.
func (s *Store) UseKeyring() { s.usesKeyring = true }

// InKeyring reports whether a stored key or token only names an entry of the keyring.
func InKeyring(stored string) bool { return strings.HasPrefix(stored, keyringPrefix) }

// Reveal returns the secret behind a stored key or token. It waits while the system asks the user to unlock the keyring.
func Reveal(ctx context.Context, stored string) (string, error) {
	entry, inKeyring := strings.CutPrefix(stored, keyringPrefix)
	if !inKeyring {
		return stored, nil
	}
	secret, err := wait.For(ctx, func() (string, error) { return keyring.Get(keyringService, entry) })
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the system's keyring did not give the saved key (%w); unlock the keyring, or save the key again", err)
	}
	return secret, err
}

// ReplaceSecret moves a secret to the keyring, and has save store what stands for it: the secret
// itself, without a keyring. save returns what that replaces, whose entry is then deleted.
func (s *Store) ReplaceSecret(secret string, save func(stored string) (replaced string, err error)) error {
	stored := secret
	if entry := rand.Text(); s.usesKeyring && secret != "" && !InKeyring(secret) && keyring.Set(keyringService, entry, secret) == nil {
		stored = keyringPrefix + entry
	}
	replaced, err := save(stored)
	switch {
	case err != nil && stored != secret:
		deleteEntry(stored)
	case err == nil && replaced != stored:
		deleteEntry(replaced)
	}
	return err
}

func deleteEntry(stored string) {
	if entry, inKeyring := strings.CutPrefix(stored, keyringPrefix); inKeyring {
		_ = keyring.Delete(keyringService, entry) // nothing names it any more, and the keyring's own program can remove it
	}
}

// SetHubToken saves the Hugging Face token, or forgets it if it is empty.
func (s *Store) SetHubToken(token string) error {
	return s.ReplaceSecret(token, func(stored string) (replaced string, err error) {
		err = HubToken.Update(s, func(before string) string {
			replaced = before
			return stored
		})
		return replaced, err
	})
}

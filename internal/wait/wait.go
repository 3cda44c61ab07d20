// Package wait lets a caller give up on a call that takes no context, such as one to a locked keyring.
package wait

import "context"

// For returns what call does, or the context's error if that ends first. The call then finishes by itself.
func For[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var none, value T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

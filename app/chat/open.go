package chat

import (
	"context"

	"tokgauge/inference"
	"tokgauge/internal/wait"
)

// nameOf is quick, so that the window may call it.
func (s *Service) nameOf(model string) string {
	if s.Library != nil {
		return s.Library.Describe(model).Name()
	}
	_, name := s.Open(model)
	return name
}

// backendOf can be stopped. Opening a server's model waits for as long as the system's keyring asks for its password.
func (s *Service) backendOf(ctx context.Context, model string) (inference.Backend, error) {
	return wait.For(ctx, func() (inference.Backend, error) {
		backend, _ := s.Open(model)
		return backend, nil
	})
}

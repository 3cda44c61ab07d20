package engines

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/inference/ollama"
	"tokgauge/inference/openai"
)

// KeyVariable holds the key of a server that is not saved.
const KeyVariable = "TOKGAUGE_API_KEY"

const ollamaPort = "11434"

// ParseAddress reads a server's address as people type it: with or without the
// scheme, a trailing slash, or the path of the API or of one of its calls.
func ParseAddress(typed string, engine inference.EngineID) (*url.URL, error) {
	isOllama := engine == inference.Ollama
	text := strings.TrimSpace(typed)
	bare := !strings.Contains(text, "://")
	if bare {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("that is not a server's address; write it like gpu-box:8080 or https://llm.example.com/v1")
	case address.User != nil || address.RawQuery != "":
		return nil, errors.New("the address holds a password or a query, which would be stored with each chat; give the key by itself")
	case bare && isOllama && address.Port() == "":
		address.Host = net.JoinHostPort(address.Hostname(), ollamaPort)
	}
	base := strings.TrimRight(address.Path, "/")
	for _, suffix := range []string{"/chat/completions", "/models", "/api/chat", "/api/tags"} {
		base = strings.TrimSuffix(base, suffix)
	}
	if isOllama {
		base = strings.TrimSuffix(base, "/api")
	}
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimSuffix(base, "/v1")}, nil
}

// OfServer is a saved server's engine.
func OfServer(server store.Server) inference.EngineID {
	if server.Ollama {
		return inference.Ollama
	}
	return inference.OpenAI
}

// HasUsualServer reports whether an engine's models can be named without a server.
func HasUsualServer(engine inference.EngineID) bool { return engine == inference.Ollama }

// Ask completes a server's name and key with its address, its kind and its models.
func Ask(ctx context.Context, server store.Server, typedAddress string) (store.Server, error) {
	address, err := ParseAddress(typedAddress, inference.Ollama)
	if err != nil {
		return store.Server{}, err
	}
	if host := ollama.At(address, server.Key); host.Answers(ctx) {
		var models []ollama.Model
		models, err = host.Models(ctx)
		for _, model := range models {
			server.Models = append(server.Models, model.Name)
			if model.Cloud {
				server.CloudModels = append(server.CloudModels, model.Name)
			}
		}
		server.Ollama = true
	} else {
		address, _ = ParseAddress(typedAddress, inference.OpenAI) // it parsed above
		var models []openai.Model
		models, err = openai.At(address, server.Key).Models(ctx)
		for _, model := range models {
			server.Models = append(server.Models, model.ID)
		}
	}
	if err != nil {
		return store.Server{}, err
	}
	server.Address = address.String()
	return server, nil
}

// NoSuchServer is the error for a name that no saved server has.
func NoSuchServer(name string) error {
	return fmt.Errorf("no server is saved as %q; add it under Models, or with \"tokgauge servers add\"", name)
}

// reach returns the address and key for a Ref's server.
func (r *Registry) reach(ctx context.Context, server string) (*url.URL, string, error) {
	for _, saved := range store.Servers.Get(r.settings) {
		if strings.EqualFold(saved.Name, strings.TrimSpace(server)) {
			address, err := url.Parse(saved.Address)
			if err != nil {
				return nil, "", err
			}
			key, err := store.Reveal(ctx, saved.Key)
			return address, key, err
		}
	}
	if !strings.Contains(server, "://") {
		return nil, "", NoSuchServer(server)
	}
	address, err := url.Parse(server)
	return address, strings.TrimSpace(os.Getenv(KeyVariable)), err
}

package library

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"tokgauge/app/store"
	"tokgauge/inference"
	"tokgauge/inference/ollama"
	"tokgauge/inference/openai"
)

const ollamaPort = "11434"

// parseAddress reads a server's address as people type it: with or without the
// scheme, a trailing slash, or the path of the API or of one of its calls.
func parseAddress(typed string, isOllama bool) (*url.URL, error) {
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

// Servers lists the saved servers.
func (l *Library) Servers() []store.Server { return store.Servers.Get(l.settings) }

// SavedServer finds a server by its name, in any case.
func (l *Library) SavedServer(name string) (store.Server, bool) {
	servers := l.Servers()
	if at := slices.IndexFunc(servers, isCalled(name)); at >= 0 {
		return servers[at], true
	}
	return store.Server{}, false
}

func isCalled(name string) func(store.Server) bool {
	return func(s store.Server) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) }
}

// SavedKey returns a saved server's key, unless the address is of another host.
func (l *Library) SavedKey(name, typedAddress string) string {
	saved, _ := l.SavedServer(name)
	if address, err := parseAddress(typedAddress, saved.Ollama); err == nil && address.String() == saved.Address {
		return saved.Key
	}
	return ""
}

// AskServer finds out what kind a server is and which models it has.
func AskServer(ctx context.Context, name, typedAddress, key string) (store.Server, error) {
	server := store.Server{Name: strings.TrimSpace(name), Key: strings.TrimSpace(key)}
	if server.Name == "" || strings.ContainsAny(server.Name, serverMark+":/") {
		return store.Server{}, errors.New("the server needs a name without \"|\", \":\" or \"/\"; call it something like gpu-box")
	}
	address, err := parseAddress(typedAddress, true)
	if err != nil {
		return store.Server{}, err
	}
	if host := ollama.At(address, server.Key); host.Answers(ctx) {
		var models []ollama.Model
		models, err = host.Models(ctx)
		for _, model := range models {
			server.Models = append(server.Models, model.Name)
		}
		server.Ollama = true
	} else {
		address, _ = parseAddress(typedAddress, false) // it parsed above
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

// SaveServer saves a server in place of any other of its name.
func (l *Library) SaveServer(server store.Server) error {
	return store.Servers.Update(l.settings, func(servers []store.Server) []store.Server {
		servers = append(slices.DeleteFunc(servers, isCalled(server.Name)), server)
		slices.SortFunc(servers, func(a, b store.Server) int { return cmp.Compare(a.Name, b.Name) })
		return servers
	})
}

// RemoveServer forgets a saved server and its key.
func (l *Library) RemoveServer(name string) error {
	if _, found := l.SavedServer(name); !found {
		return noSuchServer(name)
	}
	return store.Servers.Update(l.settings, func(servers []store.Server) []store.Server { return slices.DeleteFunc(servers, isCalled(name)) })
}

func noSuchServer(name string) error {
	return fmt.Errorf("no server is saved as %q; add it under Models, or with \"tokgauge servers add\"", name)
}

// ServerModels lists the saved servers' models as they were last seen. It makes no request.
func (l *Library) ServerModels() (models []Model) {
	for _, server := range l.Servers() {
		prefix := openAIPrefix
		if server.Ollama {
			prefix = ollamaPrefix
		}
		for _, name := range server.Models {
			models = append(models, Model{Ref: prefix + name + serverMark + server.Name, Where: server.Name})
		}
	}
	return models
}

func (l *Library) resolveOnServer(name, server string) (Model, error) {
	isOllama := strings.HasPrefix(name, ollamaPrefix)
	if saved, found := l.SavedServer(server); found {
		return Model{Ref: name + serverMark + saved.Name}, nil
	}
	if server != "" {
		address, err := parseAddress(server, isOllama)
		if err != nil {
			return Model{}, err
		}
		return Model{Ref: name + serverMark + address.String()}, nil
	}
	if isOllama {
		return Model{Ref: name}, nil
	}
	if offered := slices.DeleteFunc(l.ServerModels(), func(m Model) bool { return m.Name() != name }); len(offered) == 1 {
		return offered[0], nil
	}
	return Model{}, fmt.Errorf("the model %s needs a server; add --server with its address or saved name", name)
}

// reach returns the address and key for a Ref's server. One that is not saved
// takes its key from the environment.
func (l *Library) reach(server string) (*url.URL, string, error) {
	target, saved := l.SavedServer(server)
	if !saved && !strings.Contains(server, "://") {
		return nil, "", noSuchServer(server)
	} else if !saved {
		target = store.Server{Address: server, Key: strings.TrimSpace(os.Getenv(KeyVariable))}
	}
	address, err := url.Parse(target.Address)
	return address, target.Key, err
}

// KeyVariable is the environment variable that holds a server's key, which on a
// command line would show in the list of processes.
const KeyVariable = "TOKGAUGE_API_KEY"

// ollamaOf returns the Ollama server of a model on one, and the model's name there.
func (l *Library) ollamaOf(model Model) (*ollama.Server, string, error) {
	name := strings.TrimPrefix(model.Name(), ollamaPrefix)
	if model.Server() == "" {
		return l.ollama, name, nil
	}
	address, key, err := l.reach(model.Server())
	if err != nil {
		return nil, "", err
	}
	return ollama.At(address, key), name, nil
}

func (l *Library) openOnServer(model Model) inference.Backend {
	if name, ok := strings.CutPrefix(model.Name(), openAIPrefix); ok {
		address, key, err := l.reach(model.Server())
		if err != nil {
			return unavailable{err}
		}
		return openai.At(address, key).Open(name)
	}
	server, name, err := l.ollamaOf(model)
	if err != nil {
		return unavailable{err}
	}
	return server.Open(name)
}

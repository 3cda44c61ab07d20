package library

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tokgauge/app/engines"
	"tokgauge/app/store"
	"tokgauge/inference"
)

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
	if address, err := engines.ParseAddress(typedAddress, engines.OfServer(saved)); err == nil && address.String() == saved.Address {
		return saved.Key
	}
	return ""
}

// AskServer finds out what kind a server is and which models it has. The key may be a saved server's.
func AskServer(ctx context.Context, name, typedAddress, key string) (store.Server, error) {
	server := store.Server{Name: strings.TrimSpace(name), Key: strings.TrimSpace(key)}
	if server.Name == "" || strings.ContainsAny(server.Name, "|:/") {
		return store.Server{}, errors.New("the server needs a name without \"|\", \":\" or \"/\"; call it something like gpu-box")
	}
	given := server.Key
	secret, err := store.Reveal(ctx, given)
	if err != nil {
		return store.Server{}, err
	}
	server.Key = secret
	server, err = engines.Ask(ctx, server, typedAddress)
	server.Key = given
	return server, err
}

// SaveServer saves a server in place of any other of its name.
func (l *Library) SaveServer(server store.Server) error {
	return l.settings.ReplaceSecret(server.Key, func(key string) (string, error) {
		server.Key = key
		return l.replaceServer(server.Name, server)
	})
}

// replaceServer returns the stored key of the server that had the name.
func (l *Library) replaceServer(name string, with ...store.Server) (oldKey string, err error) {
	err = store.Servers.Update(l.settings, func(servers []store.Server) []store.Server {
		if at := slices.IndexFunc(servers, isCalled(name)); at >= 0 {
			oldKey = servers[at].Key
		}
		servers = append(slices.DeleteFunc(servers, isCalled(name)), with...)
		slices.SortFunc(servers, func(a, b store.Server) int { return cmp.Compare(a.Name, b.Name) })
		return servers
	})
	return oldKey, err
}

// RemoveServer forgets a saved server and its key.
func (l *Library) RemoveServer(name string) error {
	if _, found := l.SavedServer(name); !found {
		return engines.NoSuchServer(name)
	}
	return l.settings.ReplaceSecret("", func(string) (string, error) { return l.replaceServer(name) })
}

const cloudNote = "A cloud model: prompts leave this machine."

// ServerModels lists the saved servers' models as they were last seen. It makes no request.
func (l *Library) ServerModels() (models []Model) {
	for _, server := range l.Servers() {
		for _, name := range server.Models {
			ref := inference.Ref{Engine: engines.OfServer(server), Model: name, Server: server.Name}
			model := Model{Ref: ref.String(), Where: server.Name}
			if ref.NamesCloud() || slices.Contains(server.CloudModels, name) {
				model.Cloud, model.Note = true, cloudNote
			}
			models = append(models, model)
		}
	}
	return models
}

func (l *Library) resolveOnServer(ref inference.Ref, server string) (Model, error) {
	if saved, found := l.SavedServer(server); found {
		ref.Server = saved.Name
		return Model{Ref: ref.String()}, nil
	}
	if server != "" {
		address, err := engines.ParseAddress(server, ref.Engine)
		if err != nil {
			return Model{}, err
		}
		ref.Server = address.String()
		return Model{Ref: ref.String()}, nil
	}
	if engines.HasUsualServer(ref.Engine) {
		return Model{Ref: ref.String()}, nil
	}
	offered := slices.DeleteFunc(l.ServerModels(), func(m Model) bool { return m.Name() != ref.Name() })
	if len(offered) != 1 {
		return Model{}, fmt.Errorf("the model %s needs a server; add --server with its address or saved name", ref.Name())
	}
	return offered[0], nil
}

// KeyVariable is the environment variable that holds a server's key, which on a
// command line would show in the list of processes.
const KeyVariable = engines.KeyVariable

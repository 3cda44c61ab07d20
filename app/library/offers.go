package library

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tokgauge/app/internal/convert"
	"tokgauge/app/internal/hub"
	"tokgauge/app/store"
	"tokgauge/inference/gguf"
	"tokgauge/internal/units"
)

// The starter is small enough for any machine, and is made from its
// publisher's own weights.
const (
	StarterName = "SmolLM2-135M-Instruct"
	StarterRepo = "HuggingFaceTB/" + StarterName
	// StarterBytes is the size of the download, rounded.
	StarterBytes = 271 * units.MB
)

func isStarter(typed string) bool {
	return strings.EqualFold(typed, StarterRepo) || strings.EqualFold(typed, StarterName)
}

// Downloaded returns the offer's model, if the library seems to have it. It makes no request.
func (l *Library) Downloaded(offer Offer) (Model, bool) {
	model, err := l.describeFile(l.target(offer))
	if err != nil && !l.HasUsualFolder() { // it may be from before the folder was chosen
		model, err = l.describeFile(filepath.Join(l.folder, strings.TrimPrefix(l.target(offer), l.Folder())))
	}
	return model, err == nil && (offer.Converts || model.SizeBytes == offer.SizeBytes && !l.originOf(model.Path).isQuantized())
}

// StarterOffer needs no file listing, which some mirrors lack.
func StarterOffer() Offer {
	return convertedOffer(StarterRepo, "main", []string{"config.json", "generation_config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"}, StarterBytes)
}

// Offer is one model that a repository has to download.
type Offer struct {
	Repo string
	// Name is the file's, without its extension and shard number.
	Name      string
	Quant     string // empty if the name does not say
	SizeBytes int64
	// Converts is set for safetensors, which become an F16 file.
	Converts bool

	revision string
	paths    []string
}

// Same reports whether two offers are of the same files.
func (o Offer) Same(other Offer) bool {
	return o.Repo == other.Repo && slices.Equal(o.paths, other.paths)
}

// Parts is the number of GGUF files that the model is split into.
func (o Offer) Parts() int {
	if o.Converts {
		return 1
	}
	return len(o.paths)
}

// Describe names the offer, and says if it is split or will be converted.
func (o Offer) Describe() string {
	switch {
	case o.Converts:
		return o.Name + " (converted from safetensors)"
	case o.Parts() > 1:
		return fmt.Sprintf("%s (%d parts)", o.Name, o.Parts())
	}
	return o.Name
}

func convertedOffer(repo, revision string, paths []string, bytes int64) Offer {
	return Offer{Repo: repo, Name: path.Base(repo) + "-F16", Quant: "F16", SizeBytes: bytes, Converts: true, revision: revision, paths: paths}
}

// target is where an offer's model, or its first shard, goes.
func (l *Library) target(offer Offer) string {
	switch {
	case offer.Repo == StarterRepo:
		return filepath.Join(l.Folder(), offer.Name+".gguf")
	case offer.Converts:
		return filepath.Join(l.Folder(), offer.Repo, offer.Name+".gguf")
	}
	return filepath.Join(l.Folder(), offer.Repo, offer.paths[0])
}

// request is what a user asked to download.
type request struct{ repo, revision, quant, file string }

var repoPattern = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)

// parseRequest reads OWNER/REPO[:QUANT], or the address of a repository or of a file in one.
func parseRequest(typed string) (request, bool) {
	text := strings.Trim(typed, " \t\r\n\"'<>")
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		text = address.Path
	}
	for _, host := range []string{"www.", "huggingface.co/", "hf.co/"} {
		text = strings.TrimPrefix(text, host)
	}
	text, _, _ = strings.Cut(text, "?")
	parts := strings.SplitN(strings.Trim(text, "/"), "/", 5)
	r := request{revision: "main"}
	r.repo, r.quant, _ = strings.Cut(strings.Join(parts[:min(len(parts), 2)], "/"), ":")
	if isStarter(r.repo) {
		r.repo = StarterRepo
	}
	if len(parts) >= 4 {
		r.revision = parts[3]
	}
	if len(parts) == 5 && gguf.HasExtension(parts[4]) {
		r.file = parts[4]
	}
	return r, repoPattern.MatchString(r.repo)
}

// IsRepository reports whether typed text names a repository, rather than words to search for.
func IsRepository(typed string) bool {
	_, ok := parseRequest(typed)
	return ok
}

func (l *Library) hub(ctx context.Context) (*hub.Client, error) {
	token, _ := store.Reveal(ctx, store.HubToken.Get(l.settings)) // public models need none, and a gated one asks for it
	return hub.FromEnvironment(token)
}

// Repository is a search result.
type Repository struct {
	Name      string
	Downloads int
}

// Search finds repositories with GGUF files on Hugging Face.
func (l *Library) Search(ctx context.Context, words string) ([]Repository, error) {
	client, err := l.hub(ctx)
	if err != nil {
		return nil, err
	}
	hits, err := client.Search(ctx, strings.TrimSpace(words))
	repositories := make([]Repository, len(hits))
	for i, hit := range hits {
		repositories[i] = Repository{Name: hit.ID, Downloads: hit.Downloads}
	}
	return repositories, err
}

// Listing is what a repository has to download, smallest first.
type Listing struct {
	Offers []Offer
	asked  request
	// others are its GGUF files that cannot chat.
	others []otherFile
}

// List looks a repository up. One with only safetensors offers them if they can
// be converted, which is checked before any weights are fetched.
func (l *Library) List(ctx context.Context, typed string) (Listing, error) {
	r, ok := parseRequest(typed)
	if !ok {
		return Listing{}, fmt.Errorf("the text %q names no repository or folder; write OWNER/REPO[:QUANT], paste its address, or search for it", typed)
	}
	if r.repo == StarterRepo {
		return Listing{Offers: []Offer{StarterOffer()}, asked: r}, nil
	}
	client, err := l.hub(ctx)
	if err != nil {
		return Listing{}, err
	}
	files, err := client.List(ctx, r.repo, r.revision)
	if err != nil {
		return Listing{}, err
	}
	if offers := ggufOffers(files); len(offers) > 0 {
		return chatListing(ctx, client, r, offers)
	}
	offer := convertedOffer(r.repo, r.revision, nil, 0)
	for _, file := range files {
		if isSafe(file.Path) && (isWeights(file.Path) || slices.Contains(convert.Files, file.Path)) {
			offer.paths, offer.SizeBytes = append(offer.paths, file.Path), offer.SizeBytes+file.Size
		}
	}
	if !slices.ContainsFunc(offer.paths, isWeights) {
		return Listing{}, fmt.Errorf("the repository %s has no GGUF or safetensors model; search for the model's GGUF version", r.repo)
	}
	err = convert.Check(func(name string) ([]byte, error) {
		return client.Read(ctx, hub.File{Repo: r.repo, Revision: r.revision, Path: name})
	})
	return Listing{Offers: []Offer{offer}, asked: r}, err
}

func isWeights(name string) bool { return path.Ext(name) == ".safetensors" && path.Dir(name) == "." }

// isSafe admits only remote names that stay inside the library on any system.
func isSafe(name string) bool {
	return filepath.IsLocal(name) && name == path.Clean(name) && !strings.ContainsAny(name, "\\:\x00") && !strings.Contains("/"+name, "/.")
}

func ggufOffers(files []hub.File) (offers []Offer) {
	for _, file := range files {
		if !gguf.HasExtension(file.Path) || !isSafe(file.Path) {
			continue
		}
		shards := gguf.Shards(file.Path)
		at := slices.IndexFunc(offers, func(o Offer) bool { return o.paths[0] == shards[0] })
		if at < 0 {
			name := gguf.Stem(path.Base(file.Path))
			_, quant := gguf.SplitName(name)
			_, quantOfFolder := gguf.SplitName(path.Base(path.Dir(file.Path)))
			at, offers = len(offers), append(offers, Offer{Repo: file.Repo, Name: name, Quant: cmp.Or(quant, quantOfFolder), revision: file.Revision, paths: shards})
		}
		offers[at].SizeBytes += file.Size
	}
	slices.SortStableFunc(offers, func(a, b Offer) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
	return offers
}

// Package hub fetches files from Hugging Face, or from the mirror in HF_ENDPOINT.
package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// Client talks to one hub.
type Client struct {
	endpoint *url.URL
	token    string
	// patience is how long the hub may stay silent before a request is given up.
	patience time.Duration
	// retryPause is the wait before the first retry; later ones wait longer.
	retryPause time.Duration
}

// FromEnvironment honours HF_ENDPOINT, HF_TOKEN and HF_HUB_DOWNLOAD_TIMEOUT.
func FromEnvironment() (*Client, error) {
	address := cmp.Or(strings.TrimSpace(os.Getenv("HF_ENDPOINT")), "https://huggingface.co")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" {
		return nil, fmt.Errorf("the HF_ENDPOINT %q is not a web address; set it like https://huggingface.co", address)
	}
	seconds, _ := strconv.Atoi(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT")) // 0 if unset
	return &Client{
		endpoint:   endpoint,
		token:      strings.TrimSpace(os.Getenv("HF_TOKEN")),
		patience:   max(time.Duration(seconds)*time.Second, 30*time.Second),
		retryPause: 500 * time.Millisecond,
	}, nil
}

// File is one version of a file in a repository.
type File struct {
	Repo, Path string
	// Revision is the commit, so that all parts of a download are of one version.
	Revision string
	Size     int64  // -1 if the hub does not say
	SHA256   string // empty if the hub does not say, as for small files
}

func (c *Client) fileURL(file File) *url.URL {
	return c.endpoint.JoinPath(file.Repo, "resolve", file.Revision, file.Path)
}

// Describe looks files up by name, all at the repository's latest commit.
func (c *Client) Describe(ctx context.Context, repo string, paths []string) ([]File, error) {
	revision := "main"
	files := make([]File, len(paths))
	for i, name := range paths {
		file, err := c.stat(ctx, File{Repo: repo, Path: name, Revision: revision})
		if err != nil {
			return nil, err
		}
		files[i], revision = file, file.Revision
	}
	hashes := c.listedHashes(ctx, repo, revision)
	for i, file := range files {
		files[i].SHA256 = cmp.Or(file.SHA256, hashes[file.Path])
	}
	return files, ctx.Err()
}

func (c *Client) stat(ctx context.Context, file File) (File, error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	response, err := c.request(ctx, http.MethodHead, c.fileURL(file), 0)
	if err != nil {
		return File{}, err
	}
	defer response.Body.Close()
	file.Size = response.ContentLength
	// The commit and the hash are on the hub's redirect. The final ETag, which
	// is the CDN's, looks like a hash and is not one.
	for hop := response; hop != nil; hop = hop.Request.Response {
		file.Revision = cmp.Or(hop.Header.Get("X-Repo-Commit"), file.Revision)
		if hash := strings.Trim(hop.Header.Get("X-Linked-Etag"), `W/"`); len(hash) == 64 {
			file.SHA256 = hash
		}
	}
	return file, nil
}

// listedHashes is empty on mirrors that have no file listings.
func (c *Client) listedHashes(ctx context.Context, repo, revision string) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	response, err := c.request(ctx, http.MethodGet, c.endpoint.JoinPath("api/models", repo, "tree", revision), 0)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var entries []struct {
		Path string
		LFS  struct{ OID string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&entries)
	hashes := map[string]string{}
	for _, entry := range entries {
		hashes[entry.Path] = entry.LFS.OID
	}
	return hashes
}

// transient marks a fault that a retry may overcome.
type transient struct{ error }

// request returns a successful response, for the bytes from offset on if the
// server honours that.
func (c *Client) request(ctx context.Context, method string, address *url.URL, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges are of the file itself
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: authorizer{c}}).Do(request)
	if errors.Is(ctx.Err(), context.Canceled) && err != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, transient{fmt.Errorf("the model hub at %s cannot be reached; check the connection and try again", c.endpoint.Host)}
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil
	}
	_ = response.Body.Close() // only the status matters
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		return nil, transient{fmt.Errorf("the model hub is busy or down (HTTP %d); try again later", response.StatusCode)}
	}
	return nil, fmt.Errorf("the model hub refused %s (HTTP %d); check HF_ENDPOINT and HF_TOKEN, or open a GGUF file instead", path.Base(address.Path), response.StatusCode)
}

// authorizer adds the token to requests for the hub's own host only. Go would
// forward it to subdomains on a redirect.
type authorizer struct{ client *Client }

func (a authorizer) RoundTrip(request *http.Request) (*http.Response, error) {
	hub := a.client.endpoint
	if a.client.token != "" && request.URL.Host == hub.Host && request.URL.Scheme == hub.Scheme {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+a.client.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

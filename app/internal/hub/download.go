package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// Download saves a file as target, which appears only once it is whole and its
// hash matches. It resumes what an earlier call for the same version left.
// progress gets the bytes held so far.
func (c *Client) Download(ctx context.Context, file File, target string, progress func(int64)) error {
	if info, err := os.Stat(target); err == nil && info.Size() == file.Size {
		progress(file.Size)
		return nil
	}
	partPath := target + ".part"
	part, err := os.OpenFile(partPath, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	err = c.fill(ctx, file, part, progress)
	if err == nil {
		err = verify(file, part)
	}
	if err = cmp.Or(err, part.Close()); err != nil {
		return err
	}
	return os.Rename(partPath, target)
}

// fill keeps trying for as long as each try gets further than any before.
func (c *Client) fill(ctx context.Context, file File, part *os.File, progress func(int64)) error {
	var furthest int64
	return c.retry(ctx, func() (advanced bool, err error) {
		reached, err := c.fetch(ctx, file, part, progress)
		advanced, furthest = reached > furthest, max(reached, furthest)
		return advanced, err
	})
}

// fetch appends what is missing, and returns how much of the file is held.
func (c *Client) fetch(parent context.Context, file File, part *os.File, progress func(int64)) (held int64, err error) {
	if held, err = part.Seek(0, io.SeekEnd); err != nil || held == file.Size {
		return held, err
	}
	stored := held
	if held > file.Size {
		held = 0
	}
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	watchdog := time.AfterFunc(c.patience, cancel)
	defer watchdog.Stop()
	dropped := transient{error: fmt.Errorf("the download of %s keeps breaking off; check the connection and try again, and it will resume", file.Path)}

	response, err := c.request(ctx, http.MethodGet, c.fileURL(file), held)
	if errors.Is(err, context.Canceled) {
		return held, cmp.Or(parent.Err(), error(dropped))
	} else if err != nil {
		return held, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK { // the whole file, whatever we asked for
		held = 0
	}
	if held < stored {
		if err := part.Truncate(held); err != nil {
			return held, err
		}
	}
	for buffer := make([]byte, 256<<10); ; {
		n, readErr := response.Body.Read(buffer)
		if _, err := part.WriteAt(buffer[:n], held); err != nil {
			return held, err
		}
		held += int64(n)
		progress(held)
		watchdog.Reset(c.patience)
		if errors.Is(readErr, io.EOF) && held >= file.Size {
			return held, nil
		} else if readErr != nil {
			return held, cmp.Or(parent.Err(), error(dropped))
		}
	}
}

// verify empties a part with the wrong hash, so that the next try starts afresh.
func verify(file File, part *os.File) error {
	if file.SHA256 == "" {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(part, 0, 1<<62)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != file.SHA256 {
		return cmp.Or(part.Truncate(0), fmt.Errorf("the download of %s is damaged, as its sha256 does not match; try again", file.Path))
	}
	return nil
}

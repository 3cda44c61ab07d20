package library

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// workFolder holds a folder and a lock file for each model in the making.
const workFolder = ".work"

func (l *Library) scratchFolders() (folders []string) {
	entries, _ := os.ReadDir(filepath.Join(l.folder, workFolder)) // there is none before the first download
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(l.folder, workFolder, entry.Name()))
		}
	}
	return folders
}

// UnfinishedBytes is the disk space that downloads hold until they are resumed or discarded.
func (l *Library) UnfinishedBytes() (total int64) {
	for _, scratch := range l.scratchFolders() {
		parts, _ := fs.Glob(os.DirFS(scratch), "*/*") // the pattern is sound
		for _, part := range parts {
			if info, err := os.Stat(filepath.Join(scratch, part)); err == nil {
				total += info.Size()
			}
		}
	}
	return total
}

// DiscardUnfinished deletes those downloads, apart from any that is running.
func (l *Library) DiscardUnfinished() (err error) {
	for _, scratch := range l.scratchFolders() {
		lock := flock.New(scratch + lockSuffix)
		if idle, _ := lock.TryLock(); idle {
			err = errors.Join(err, os.RemoveAll(scratch), lock.Close())
		}
	}
	return err
}

package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"
)

// recordingFile records the calls that reach the disk.
type recordingFile struct {
	vfs.File
	calls    []string
	writeErr error
}

func (f *recordingFile) WriteAt(p []byte, offset int64) (int, error) {
	f.calls = append(f.calls, fmt.Sprintf("%s at %d", p, offset))
	return len(p), f.writeErr
}

func (f *recordingFile) Sync(vfs.SyncFlag) error {
	f.calls = append(f.calls, "sync")
	return nil
}

func TestBufferedWritesComeBeforeTheSync(t *testing.T) {
	disk := &recordingFile{}
	f := &bufferedFile{File: disk}
	commit := func(offsets ...int64) (err error) {
		for _, offset := range offsets {
			_, writeErr := f.WriteAt([]byte("ab"), offset)
			err = errors.Join(err, writeErr)
		}
		return errors.Join(err, f.Sync(vfs.SYNC_FULL))
	}
	if err := errors.Join(commit(10, 12, 0), commit(2)); err != nil {
		t.Fatal(err)
	}
	disk.writeErr = errors.New("the disk is full")
	if err := commit(4); !errors.Is(err, disk.writeErr) {
		t.Errorf("a commit to a full disk gave %v", err)
	}
	if err := commit(); err != nil {
		t.Errorf("the failed write was kept: %v", err)
	}
	want := []string{"abab at 10", "ab at 0", "sync", "ab at 2", "sync", "ab at 4", "sync"}
	if !slices.Equal(disk.calls, want) {
		t.Errorf("the disk saw %q; want %q", disk.calls, want)
	}
}

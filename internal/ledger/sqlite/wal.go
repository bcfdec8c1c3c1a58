package sqlite

import (
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	gatheringName = "stockgate-gathering"
	// gathering opens a connection whose commits reach the log in one write, where SQLite makes two for each page.
	// That is sound only with both pragmas. Without spilling, the log is written at COMMIT alone, so a rollback leaves
	// nothing to land later on another gateway's frames. With FULL, every commit is synced before anybody can see it.
	// Nothing is written after that sync, because the system's files claim powersafe overwrite and so get no padding.
	gathering = "&vfs=" + gatheringName + "&_pragma=cache_spill(off)&_pragma=synchronous(full)"
	// maxGathered stays in the processor's cache.
	maxGathered = 256 << 10
)

// gatheringVFS is the system's files, but for the log.
type gatheringVFS struct{ vfs.VFS }

func (v gatheringVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &gatheredFile{File: file}
	}
	return file, opened, err
}

// gatheredFile joins writes that follow each other, and makes them before anything that could tell.
type gatheredFile struct {
	vfs.File
	pending []byte
	offset  int64
}

func (f *gatheredFile) WriteAt(p []byte, offset int64) (int, error) {
	if offset != f.offset+int64(len(f.pending)) || len(f.pending) >= maxGathered {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.offset = offset
	}
	f.pending = append(f.pending, p...)
	return len(p), nil
}

// flush keeps nothing after an error, which fails the commit.
func (f *gatheredFile) flush() (err error) {
	if len(f.pending) > 0 {
		_, err = f.File.WriteAt(f.pending, f.offset)
		f.pending = f.pending[:0]
	}
	return err
}

func (f *gatheredFile) Sync(flags vfs.SyncFlag) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *gatheredFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *gatheredFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *gatheredFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}

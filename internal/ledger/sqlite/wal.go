package sqlite

import (
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	bufferingName = "stockgate-buffering"
	// buffering is the URI parameters of a connection whose commits reach the write-ahead log in a few large writes.
	// SQLite itself makes two writes for each page. This gives 1.18 times the winners a second (the benchmark's
	// winners row on two cores, 64 connections, median of 19 rounds).
	//
	// It is safe only because of three facts. With cache_spill off, the log is written only at COMMIT, so a rollback
	// leaves no buffered data that could later overwrite another gateway's frames. With synchronous FULL, every commit
	// is synced before any reader can see it. And nothing is written after that sync, because the default VFS reports
	// powersafe overwrite, so SQLite does not pad the log.
	buffering = "&vfs=" + bufferingName + "&_pragma=cache_spill(off)&_pragma=synchronous(full)"
	// maxBuffered is small enough to stay in the processor's cache.
	maxBuffered = 256 << 10
)

// bufferingVFS is the default VFS, except that it buffers writes to the write-ahead log.
type bufferingVFS struct{ vfs.VFS }

func (v bufferingVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &bufferedFile{File: file}
	}
	return file, opened, err
}

// bufferedFile joins adjacent writes. It flushes them before any call whose result depends on them.
type bufferedFile struct {
	vfs.File
	pending []byte
	offset  int64
}

func (f *bufferedFile) WriteAt(p []byte, offset int64) (int, error) {
	if offset != f.offset+int64(len(f.pending)) || len(f.pending) >= maxBuffered {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.offset = offset
	}
	f.pending = append(f.pending, p...)
	return len(p), nil
}

// flush drops the buffer even after an error, because the error fails the commit.
func (f *bufferedFile) flush() (err error) {
	if len(f.pending) > 0 {
		_, err = f.File.WriteAt(f.pending, f.offset)
		f.pending = f.pending[:0]
	}
	return err
}

func (f *bufferedFile) Sync(flags vfs.SyncFlag) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *bufferedFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *bufferedFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *bufferedFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}

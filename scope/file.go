package scope

import (
	"context"
	stderrors "errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
	"github.com/pkg/errors"

	"github.com/aztags/aztags/tags"
)

const maxFileBytes = 256 << 20

var errChanged = fmt.Errorf("%w: something else has changed it since it was opened, so it is not overwritten: open it again", tags.ErrConflict)

// OpenFile returns a Store in a JSON file, which the first flush creates. Each flush syncs a new file and renames
// it over the old one, which is atomic except on Windows. Until Close, a lock on path+".lock" gives any other opener an
// error.
//
// A file that is damaged, of a newer version, or larger than 256 MiB is an error, and is never overwritten.
func OpenFile(path string) (*Store, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, errors.WithMessagef(err, "state file %q", path)
	}
	return &Store{backend: f}, nil
}

type file struct {
	path        string
	lock        *flock.Flock // nil once closed
	onDisk      fs.FileInfo  // as we read or wrote it; nil: there was no file
	annotations memory
	dirty       bool
	sync        func(*os.File) error
}

func openFile(path string) (*file, error) {
	path, err := realPath(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, invalidError{errors.New("it is not a regular file: name a file")}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	f := &file{path: path, lock: flock.New(path + ".lock"), annotations: memory{}, sync: (*os.File).Sync}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, errors.WithMessage(err, "cannot lock it")
	} else if !locked {
		return nil, errors.New("it is locked, and in use by another process: stop that one, or use another file")
	}
	if err := f.read(); err != nil {
		return nil, stderrors.Join(err, f.lock.Unlock())
	}
	return f, nil
}

// realPath follows links, even to a file that is not there yet, so that every name of a file shares one lock and a
// rename replaces the file, not the link.
func realPath(path string) (string, error) {
	if path == "" {
		return "", invalidError{errors.New("the path is empty: name a file")}
	}
	const maxLinks = 40
	for range maxLinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			return filepath.Abs(path)
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return "", invalidError{errors.New("its links lead in a circle: name the file itself")}
}

func (f *file) read() error {
	r, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if f.onDisk, err = r.Stat(); err != nil {
		return err
	}
	if err := checkSize(f.onDisk.Size()); err != nil {
		return err
	}
	content := make([]byte, f.onDisk.Size())
	if _, err := io.ReadFull(r, content); err != nil {
		return err
	}
	if f.annotations, err = decodeFile(content); err != nil {
		return invalidError{err}
	}
	return nil
}

func checkSize(size int64) error {
	if size > maxFileBytes {
		return invalidError{errors.Errorf("%d bytes are past the limit of 256 MiB: spread the resources over more stores", size)}
	}
	return nil
}

func (f *file) get(key string) (string, error) {
	if f.lock == nil {
		return "", errors.Errorf("state file %q is closed: open it again", f.path)
	}
	return f.annotations.get(key)
}

func (f *file) set(key, text string) error {
	if old, err := f.get(key); err != nil || old == text {
		return err
	}
	f.dirty = true
	return f.annotations.set(key, text)
}

func (f *file) flush(context.Context) error {
	if _, err := f.get(""); err != nil {
		return err
	}
	return errors.WithMessagef(f.save(), "state file %q", f.path)
}

func (f *file) save() error {
	now, err := os.Stat(f.path)
	if err == nil && (f.onDisk == nil || now.Size() != f.onDisk.Size() || !now.ModTime().Equal(f.onDisk.ModTime())) {
		return invalidError{errChanged}
	}
	if !f.dirty && (err == nil || f.onDisk == nil) {
		return nil
	}
	content := encodeFile(f.annotations)
	if err := checkSize(int64(len(content))); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if f.onDisk != nil {
		mode = f.onDisk.Mode().Perm()
	}
	// The lock makes this name ours, and a fixed name leaves no litter after a crash.
	temp := f.path + ".tmp"
	if err = f.writeSynced(temp, content, mode); err == nil {
		err = os.Rename(temp, f.path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	if f.onDisk, err = os.Stat(f.path); err == nil {
		err = f.syncDir(filepath.Dir(f.path))
	}
	f.dirty = err != nil
	return err
}

func (f *file) writeSynced(path string, content []byte, mode fs.FileMode) error {
	_ = os.Remove(path)
	w, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_ = w.Chmod(mode) // undoes the umask, on file systems that have modes
	_, err = w.Write(content)
	return stderrors.Join(err, f.sync(w), w.Close())
}

// syncDir makes a rename durable. Windows can't sync a directory.
func (f *file) syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return stderrors.Join(f.sync(dir), dir.Close())
}

func (f *file) close() error {
	if f.lock == nil {
		return nil
	}
	var err error
	if f.dirty {
		err = f.flush(context.Background())
	}
	lock := f.lock
	f.lock = nil
	return stderrors.Join(err, lock.Unlock())
}

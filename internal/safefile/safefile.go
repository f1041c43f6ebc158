// Package safefile writes files so that a crash or a full disk never leaves half of one.
package safefile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// maxLinks is Linux's own limit on a chain of symbolic links.
const maxLinks = 40

// Write replaces the file at path with data, all at once and durably (on
// Windows, which has no atomic replacement, in place). An existing file keeps
// its permissions, and a symbolic link keeps pointing where it did. A device,
// a FIFO or an open descriptor such as /dev/stdout is written, never replaced.
func Write(path string, data []byte) error {
	err := write(path, data)
	if err == nil {
		return nil
	}
	// The name of the temporary file would only puzzle the user.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// WriteExecutable is Write for a program.
func WriteExecutable(path string, data []byte) error {
	if err := Write(path, data); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return os.Chmod(path, info.Mode()|0o111)
}

func write(path string, data []byte) error {
	for range maxLinks {
		// Not filepath.Dir, which would drop "link/.." without following the link.
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return err
		}
		path = filepath.Join(dir, name)
		if dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") {
			return appendTo(path, data) // the shell may have opened a file here
		}
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && info.Mode().IsRegular():
			return replace(path, data)
		case err != nil:
			return err
		case info.Mode()&fs.ModeSymlink == 0:
			return appendTo(path, data)
		}
		if path, err = os.Readlink(path); err != nil {
			return err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return errors.New("too many levels of symbolic links")
}

func replace(path string, data []byte) error {
	if err := maybe.WriteFile(path, data, 0o666); err != nil || runtime.GOOS == "windows" {
		return err
	}
	// The new name lasts only once its directory is on disk. Some file
	// systems cannot sync one, and the file is whole either way.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
	return nil
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// Same reports whether two paths are one file, or will be.
func Same(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA != nil && errB != nil && a != "" && filepath.Base(a) == filepath.Base(b) && filepath.Dir(a) != a {
		return Same(filepath.Dir(a), filepath.Dir(b))
	}
	return errA == nil && errB == nil && os.SameFile(first, second)
}

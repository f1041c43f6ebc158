package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/nopdiff/nopdiff/internal/safefile"
)

// AddedFile is the file of a folder that [Add] writes.
const AddedFile = "added.json"

// A Folder is a corpus: its JSON files, by name.
type Folder map[string]*File

// Vectors lists the vectors of every file, the files in order of name.
func (f Folder) Vectors() []Vector {
	var all []Vector
	for _, name := range slices.Sorted(maps.Keys(f)) {
		all = append(all, f[name].Vectors...)
	}
	return all
}

// ReadDir reads every *.json file that is directly in dir and not hidden.
func ReadDir(dir string) (Folder, error) { return readFolder(os.DirFS(filepath.Clean(dir)), dir) }

func readFolder(fsys fs.FS, dir string) (Folder, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("cannot read the corpus in %s: %w", dir, errors.Unwrap(err))
	}
	folder, homes := Folder{}, map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || name[0] == '.' || !strings.EqualFold(filepath.Ext(name), ".json") {
			continue
		}
		folder[name], err = readFile(fsys, name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
		for _, v := range folder[name].Vectors {
			if home, taken := homes[v.Name]; taken {
				return nil, fmt.Errorf("%s: vector %q is in %s too", filepath.Join(dir, name), v.Name, home)
			}
			homes[v.Name] = name
		}
	}
	return folder, nil
}

func readFile(fsys fs.FS, name string) (*File, error) {
	in, err := fsys.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer in.Close()
	return Read(in)
}

// Update locks dir against other updates, reads it, lets change add or alter
// files, and writes those. Each file is replaced all at once, so a reader needs
// no lock and a crash leaves either the old file or the new.
func Update(dir string, change func(Folder) error) error {
	lock := flock.New(filepath.Join(dir, ".lock"), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the corpus in %s: %w", dir, err)
	}
	defer lock.Close()
	folder, err := ReadDir(dir)
	if err != nil {
		return err
	}
	removeLeftovers(dir)
	before, err := folder.marshal(dir)
	if err != nil {
		return err
	}
	if err := change(folder); err != nil {
		return err
	}
	after, err := folder.marshal(dir)
	if err != nil {
		return err
	}
	maps.DeleteFunc(after, func(path string, data []byte) bool { return bytes.Equal(data, before[path]) })
	for path, data := range after {
		if len(data) > MaxSize {
			return fmt.Errorf("%s: %w; give it another name to start a new one", path, errTooLarge)
		}
	}
	for path, data := range after {
		if err := safefile.Write(path, data); err != nil {
			return err
		}
	}
	return nil
}

func (f Folder) marshal(dir string) (texts map[string][]byte, err error) {
	texts = map[string][]byte{}
	for name, file := range f {
		path := filepath.Join(dir, name)
		texts[path], err = file.Marshal()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return texts, nil
}

var isTemporary = regexp.MustCompile(`^\..+\.json\d+$`).MatchString

// removeLeftovers removes the temporary files of updates that were killed.
func removeLeftovers(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if isTemporary(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // it does no harm if it stays
		}
	}
}

// Add appends to [AddedFile] in dir the vectors whose names the folder does
// not have yet, and returns them. It makes the folder if need be.
func Add(dir string, vectors []Vector) (added []Vector, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	err = Update(dir, func(folder Folder) error {
		have := map[string]bool{}
		for _, v := range folder.Vectors() {
			have[v.Name] = true
		}
		for _, v := range vectors {
			if !have[v.Name] {
				have[v.Name], added = true, append(added, v)
			}
		}
		if len(added) > 0 {
			if folder[AddedFile] == nil {
				folder[AddedFile] = &File{}
			}
			folder[AddedFile].Vectors = append(folder[AddedFile].Vectors, added...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

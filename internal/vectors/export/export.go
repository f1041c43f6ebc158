// Package export writes vectors in the formats that other tools read.
package export

import (
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

// Files is the content of a folder, by slash-separated path.
type Files map[string][]byte

// Write writes the files under dir. It leaves alone whatever else is there.
func (files Files) Write(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if old, err := os.ReadFile(path); err == nil && slices.Equal(old, files[name]) {
			continue
		}
		if err := safefile.Write(path, files[name]); err != nil {
			return err
		}
	}
	return nil
}

// HexLines writes each distinct encoding as a line of hex.
func HexLines(vectors []corpus.Vector) (lines []byte) {
	seen := map[string]bool{}
	for _, v := range vectors {
		if v.Kind.IsEncoding() && !seen[string(v.Bytes)] {
			seen[string(v.Bytes)], lines = true, append(hex.AppendEncode(lines, v.Bytes), '\n')
		}
	}
	return lines
}

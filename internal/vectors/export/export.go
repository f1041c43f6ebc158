// Package export writes vectors in the formats that other tools read.
package export

import (
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

// Formats lists the names that Write takes.
var Formats = []string{"hex", "c", "go", "libfuzzer", "lit"}

var (
	toFile   = map[string]func([]corpus.Vector) []byte{"hex": HexLines, "c": Header}
	toFolder = map[string]func([]corpus.Vector) Files{"go": GoSeeds, "libfuzzer": SeedZips, "lit": Lit}
)

// Write writes vectors in one of the Formats to a file or folder, or to standard output for "-".
func Write(out string, vectors []corpus.Vector, format string) error {
	if convert := toFolder[format]; convert != nil {
		if out == "-" || out == "" {
			return fmt.Errorf("the format %s is a folder: name it with --out", format)
		} else if files := convert(vectors); len(files) > 0 {
			return files.Write(out)
		}
	} else if data := toFile[format](vectors); len(data) > 0 {
		if out != "-" {
			return safefile.Write(out, data)
		}
		_, err := os.Stdout.Write(data)
		return err
	}
	return errors.New("none of the selected vectors fits this format")
}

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

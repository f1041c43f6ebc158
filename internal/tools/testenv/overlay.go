package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Overlay returns the flag with which the go command builds as if some files had other contents.
// The keys are absolute paths, which need not exist.
func Overlay(t testing.TB, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replacements := map[string]string{}
	for path, text := range contents {
		replacements[path] = write(strconv.Itoa(len(replacements)), []byte(text))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replacements})
	if err != nil {
		t.Fatal(err)
	}
	return "-overlay=" + write("overlay.json", overlay)
}

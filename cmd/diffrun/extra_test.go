//go:build extra

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

// TestExtraScripts runs the scripts of testdata/extra, which find the newest tools under $NEWEST.
func TestExtraScripts(t *testing.T) {
	runScripts(t, "testdata/extra", "NEWEST="+testenv.Newest(t, ""))
}

func TestExtraManualFaults(t *testing.T) {
	testenv.UseNewest(t)
	dir := t.TempDir()
	if err := os.Symlink(testenv.Tool(t, "ld.lld-22"), filepath.Join(dir, "ld.lld")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	reproduceFaults(t)
}

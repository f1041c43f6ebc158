package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// SystemPython is the tests of a package, run with the system's python3 first on the PATH.
// That of a version manager takes ten times as long to start, and the tests start thousands.
type SystemPython struct{ *testing.M }

// Run runs the tests, and returns their exit status.
func (tests SystemPython) Run() int {
	dir, err := os.MkdirTemp("", "python")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	// If the link cannot be made or leads nowhere, the search of the PATH goes on past it.
	_ = os.Symlink("/usr/bin/python3", filepath.Join(dir, "python3"))
	if err := os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		panic(err)
	}
	return tests.M.Run()
}

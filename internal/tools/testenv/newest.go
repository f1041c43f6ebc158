package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Newest returns the path of a file of the newest binutils, LLVM, NASM or
// Capstone, such as "bin/as". Only `make test-extra` installs those, so the test
// must be named TestExtra... and stand in a file with the build tag extra.
func Newest(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(source, "../../../../.tools/newest", name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, err)
	}
	return path
}

// UseNewest puts the programs of [Newest] first on the test's PATH.
func UseNewest(t testing.TB) {
	t.Helper()
	t.Setenv("PATH", Newest(t, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
}

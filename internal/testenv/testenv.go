// Package testenv tells tests what to do about a tool that is not installed.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing ends a test that lacks an oracle or a tool. Under `make test`, which
// installs them all, that is a failure. Only a bare `go test` skips.
func Missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("NOPDIFF_TEST_ALL") != "" {
		t.Fatalf("missing, and `make test` needs it: %v", err)
	}
	t.Skipf("missing (`make test` installs it): %v", err)
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

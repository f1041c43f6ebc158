// Package testenv helps tests that need other programs.
package testenv

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Missing ends a test that lacks an oracle or a tool. Under `make test` and
// `make test-extra`, which install them all, that is a failure. Only a bare `go test` skips.
func Missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("NOPDIFF_TEST_ALL") != "" {
		t.Fatalf("missing, and this test needs it: %v", err)
	}
	t.Skipf("missing (`make test` or `make test-extra` installs it): %v", err)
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

// Eventually waits for something that another process does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("never happened:", what)
		}
	}
}

// Hex reads hex in which a word such as 66*3 repeats.
func Hex(text string) []byte {
	code := []byte{}
	for word := range strings.FieldsSeq(text) {
		digits, count, repeats := strings.Cut(word, "*")
		times := 1
		if repeats {
			_, _ = fmt.Sscan(count, &times)
		}
		part, err := hex.DecodeString(strings.Repeat(digits, times))
		if err != nil {
			panic(fmt.Sprintf("%q: %v", text, err))
		}
		code = append(code, part...)
	}
	return code
}

// Package ctest gives tests the C compiler, to make small libraries and to
// hold what the adapters assume against the libraries' headers.
package ctest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func compile(t testing.TB, source string, flags ...string) error {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "cc"), append(flags, "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader(source)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cc: %w\n%s", err, output)
	}
	return nil
}

// Library compiles a shared library and returns its path.
func Library(t testing.TB, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "libtest.so")
	if err := compile(t, source, append(flags, "-shared", "-fPIC", "-o", path)...); err != nil {
		t.Fatal(err)
	}
	return path
}

// Constants tests that each C expression has its value, given the header.
func Constants[T ~int | ~uintptr](t testing.TB, header string, values map[string]T, flags ...string) {
	t.Helper()
	source := fmt.Sprintf("#include <stddef.h>\n#include <%s>\n", header)
	flags = append(flags, "-fsyntax-only")
	if err := compile(t, source, flags...); err != nil {
		testenv.Missing(t, err)
	}
	for expression, value := range values {
		source += fmt.Sprintf("_Static_assert((%s) == %d, %q);\n", expression, value, expression)
	}
	if err := compile(t, source, flags...); err != nil {
		t.Error(err)
	}
}

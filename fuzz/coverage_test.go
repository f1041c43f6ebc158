package fuzz

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

// Go's own tool lists the functions, so a new one fails here until a target checks it.
func TestTheTargetsRunAllOfEveryFunctionOfEncoder(t *testing.T) {
	run := func(args ...string) string {
		output, err := exec.Command(testenv.Tool(t, "go"), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	profile := filepath.Join(t.TempDir(), "profile")
	run("test", "-vet=off", "-run", "^Fuzz", "-coverpkg", "../encoder", "-coverprofile", profile)
	functions := run("tool", "cover", "-func", profile)
	if !strings.Contains(functions, "NopRunLen") {
		t.Fatal(functions)
	}
	for line := range strings.Lines(functions) {
		if !strings.HasSuffix(line, "100.0%\n") {
			t.Error(strings.Fields(line))
		}
	}
}

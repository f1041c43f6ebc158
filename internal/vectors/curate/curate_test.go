package curate

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestBuiltInVectorsAreDistinct(t *testing.T) {
	vectors := slices.DeleteFunc(slices.Clone(corpus.BuiltIn()), func(v corpus.Vector) bool {
		return strings.HasPrefix(v.Name, "regression/") // one that corpus add wrote may repeat an older vector
	})
	redundant, err := Redundant(vectors, panel.New(nil, nil))
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range redundant {
		t.Errorf("%s adds nothing", v.Name)
	}
}

// A fault in the reference goes from a crasher to a shrunk vector, which fails until the fault is gone.
func TestAPlantedFaultGoesRound(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	path, _ := filepath.Abs("../../subject/reference/reference.go")
	source, _ := os.ReadFile(path)
	const call = "return e.AppendNop(code, r.Length)"
	if !strings.Contains(string(source), call) {
		t.Fatal("no place to plant the fault")
	}
	planted := strings.Replace(string(source), call, "if r.Length > 700 && r.Length < 3000 { r.Length-- }; "+call, 1)
	for name, flags := range map[string]string{"broken": testenv.Overlay(t, map[string]string{path: planted}), "fixed": "-overlay="} {
		build := exec.Command(testenv.Tool(t, "go"), "build", "-ldflags=-s", flags, "-o", filepath.Join(dir, name), "../../../cmd/diffrun")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	_, args := fuzzcase.Seed(layout.Request{Op: layout.Nop, Mode: 64, Length: 2345}, "intel")
	crasher := put("crasher", string(fuzzcase.Marshal(args)))
	for _, step := range []struct {
		program, command string
		status           int
		want             string
	}{
		{"broken", "replay", 2, "cannot read the corpus"},
		{"broken", "add " + crasher, 0, "nop 64 701: "},
		{"broken", "add " + crasher, 0, "0 added, 1 already there"},
		{"broken", "minimize", 0, "0 dropped"},
		{"broken", "replay", 1, "(vector regression/64/reference-intel/exact-length/nop-701-"},
		{"fixed", "replay", 0, "OK"},
	} {
		cmd := exec.Command(filepath.Join(dir, step.program), strings.Fields("corpus "+step.command+" --oracles model --corpus "+dir+"/own")...)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != step.status || !strings.Contains(string(output), step.want) {
			t.Fatalf("%v: status %d\n%s", step, cmd.ProcessState.ExitCode(), output)
		}
	}
}

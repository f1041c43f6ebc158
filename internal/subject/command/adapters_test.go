//go:build unix

package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	engine "github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// It is not parallel, since its compilers would starve the tests that wait for timeouts.
func TestShippedAdaptersPass(t *testing.T) {
	for file, adapter := range map[string]struct {
		tool, header string
		libraries    []string
		cases        int64 // at least
	}{
		"adapter.py": {tool: "python3", cases: 9000},
		"adapter.c":  {tool: "cc", cases: 9000},
		"xbyak.cpp":  {tool: "c++", header: "xbyak/xbyak.h", cases: 3000},
		"asmjit.cpp": {tool: "c++", header: "asmjit/x86.h", libraries: []string{"-lasmjit"}, cases: 400},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			argv := []string{testenv.Tool(t, adapter.tool), filepath.Join("../../../adapters", file)}
			if adapter.header != "" {
				if err := exec.Command(argv[0], "-M", "-x", "c++", "-include", adapter.header, os.DevNull).Run(); err != nil {
					testenv.Missing(t, &os.PathError{Op: "include", Path: adapter.header, Err: err})
				}
			}
			if adapter.tool != "python3" {
				binary := filepath.Join(t.TempDir(), "adapter")
				build := exec.Command(argv[0], append([]string{argv[1], "-o", binary}, adapter.libraries...)...)
				if message, err := build.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", build, err, message)
				}
				argv = []string{binary}
			}
			targets := []engine.Target{{Subject: New("target", shellquote.Join(argv...), 0)}}
			panel := panel.New([]oracle.Oracle{model.New()}, &known.List{})
			r, err := engine.On(panel).Check(t.Context(), targets, engine.DefaultPlan([]oracle.Mode{16, 32, 64}, nil))
			if err != nil {
				t.Fatal(err)
			}
			if r.ExitCode() != 0 || r.Cases < adapter.cases {
				t.Errorf("%d cases, errors %q, findings %+v", r.Cases, r.Errors, r.Findings)
			}
		})
	}
}

//go:build unix

package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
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
		layouts      bool
		knownFault   string // a request that some releases get wrong, by aligning the offset and not the address
	}{
		"adapter.py": {tool: "python3", cases: 9000},
		"layouts.py": {tool: "python3", cases: 9000, layouts: true},
		"adapter.c":  {tool: "cc", cases: 9000},
		"xbyak.cpp":  {tool: "c++", header: "xbyak/xbyak.h", cases: 3000, layouts: true},
		"asmjit.cpp": {tool: "c++", header: "asmjit/x86.h", libraries: []string{"-lasmjit"}, cases: 400, layouts: true, knownFault: "align 64 16 4100"},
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
			target := New("target", shellquote.Join(argv...), 0)
			check := func(plan engine.Plan, wants func(layout.Request) bool) *report.Report {
				panel := panel.New([]oracle.Oracle{model.New()}, &known.List{})
				r, err := engine.On(panel).Check(t.Context(), []engine.Target{{Subject: target, Wants: wants}}, plan)
				if err != nil {
					t.Fatal(err)
				}
				return r
			}
			everything := engine.DefaultPlan([]oracle.Mode{16, 32, 64}, nil)
			var wants func(layout.Request) bool
			if request, err := layout.ParseRequest(adapter.knownFault); err == nil && check(engine.ListPlan([]layout.Request{request}, nil), nil).Failing() > 0 {
				wants = func(r layout.Request) bool { return r.Pos%64 == 0 }
				found := check(everything, nil).Findings
				for _, op := range []string{"align", "layout"} {
					if !slices.ContainsFunc(found, func(f report.Finding) bool { return f.Rule == "exact-length" && strings.HasPrefix(f.Request, op) }) {
						t.Errorf("no request of %s shows the fault of %q", op, adapter.knownFault)
					}
				}
			}
			r := check(everything, wants)
			if r.ExitCode() != 0 || r.Cases < adapter.cases {
				t.Errorf("%d cases, errors %q, findings %+v", r.Cases, r.Errors, r.Findings)
			}
			example, _ := layout.ParseRequest("layout 64 4096 jne:0 op:fc align:8 label:0 op:c3")
			if r := check(engine.ListPlan([]layout.Request{example}, nil), nil); (r.Cases > 0) != adapter.layouts {
				t.Errorf("%d layouts are answered", r.Cases)
			}
		})
	}
}

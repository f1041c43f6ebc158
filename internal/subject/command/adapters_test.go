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

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	engine "github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A libraryFault is one that some releases of a real library have.
type libraryFault struct {
	witness, rule string
	mayShow       func(layout.Request) bool
}

func (f libraryFault) isShownBy(finding report.Finding) bool {
	request, err := layout.ParseRequest(finding.Request)
	return err == nil && finding.Rule == f.rule && len(request.Items) <= 6 && f.mayShow(request)
}

func hasItem(is func(it layout.Item, base uint64) bool) func(layout.Request) bool {
	return func(r layout.Request) bool {
		return slices.ContainsFunc(r.Items, func(it layout.Item) bool { return is(it, r.Pos) })
	}
}

var xbyakFaults = []libraryFault{
	{"layout 64 4294967296 extern:0:2147483648 jmp:0", "branch-target", hasItem(func(it layout.Item, base uint64) bool {
		return it.Kind == layout.ExternItem && it.Value+1<<31-base < layout.MaxLength // 2 GiB behind some part of the code
	})},
}

var asmjitFaults = []libraryFault{
	{"align 64 16 4100", "exact-length", func(r layout.Request) bool { return r.Pos%64 != 0 }},
	{"layout 64 0 label:0 data:" + strings.Repeat("00", 300) + " label:1 delta:1:1:0", "branch-target",
		hasItem(func(it layout.Item, _ uint64) bool { return it.Kind == layout.DeltaItem && it.Width < 4 })},
	{"layout 64 0 jmp:0 section:1 jmp:0 extern:0:0", "branch-target", func(r layout.Request) bool {
		return layout.Has(r.Items, layout.SectionItem) && layout.Has(r.Items, layout.ExternItem)
	}},
	{"layout 64 0 label:0 section:1 jmp:0", "branch-target", func(r layout.Request) bool { return layout.Has(r.Items, layout.SectionItem) }},
}

// Each adapter must pass but for the faults of its library, and the check must find those.
// It is not parallel, since its compilers would starve the tests that wait for timeouts.
func TestShippedAdaptersPass(t *testing.T) {
	for file, adapter := range map[string]struct {
		tool, header string
		libraries    []string
		cases        int64  // at least
		items        string // that it must answer, beside a label
		faults       []libraryFault
		variant      string // an argument with which it must pass too
	}{
		"adapter.py": {tool: "python3", cases: 9000},
		"layouts.py": {tool: "python3", cases: 9000, items: "jg:0 loop:0 jcxz:0 jne-near:0 extern:1:0 store:1:7 pointer:0 delta:2:0:1 uleb:0:1 section:1 sleb:1:0"},
		"adapter.c":  {tool: "cc", cases: 9000},
		"xbyak.cpp": {tool: "c++", header: "xbyak/xbyak.h", cases: 3000, faults: xbyakFaults, variant: "grow",
			items: "jg:0 loop:0 jcxz:0 jne-near:0 extern:1:0 store:1:7 pointer:0 patch:5"},
		"asmjit.cpp": {tool: "c++", header: "asmjit/x86.h", libraries: []string{"-lasmjit"}, cases: 400, faults: asmjitFaults,
			items: "jg:0 loop:0 jcxz:0 jne-near:0 extern:1:0 store:1:7 pointer:0 delta:2:0:0 section:1 trap:8 op:fc"},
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
			check := func(plan engine.Plan, depth gen.Depth, wants func(layout.Request) bool) *report.Report {
				panel := panel.New([]oracle.Oracle{model.New()}, &known.List{})
				r, err := engine.On(panel).Check(t.Context(), []engine.Target{{Subject: target, Wants: wants, Depth: depth}}, plan)
				if err != nil {
					t.Fatal(err)
				}
				return r
			}
			one := func(text string) *report.Report {
				request, err := layout.ParseRequest(text)
				if err != nil {
					t.Fatal(err)
				}
				return check(engine.ListPlan([]layout.Request{request}, nil), gen.Full, nil)
			}
			if adapter.items != "" {
				if r := one("layout 64 4096 label:0 " + adapter.items); r.ExitCode() != 0 || r.Cases == 0 {
					t.Errorf("%s: %d cases, findings %+v", adapter.items, r.Cases, r.Findings)
				}
			}
			faults := slices.DeleteFunc(slices.Clone(adapter.faults), func(f libraryFault) bool { return one(f.witness).Failing() == 0 })
			r := check(engine.DefaultPlan([]oracle.Mode{16, 32, 64}, nil), gen.Quick, func(r layout.Request) bool {
				return !slices.ContainsFunc(faults, func(f libraryFault) bool { return f.mayShow(r) })
			})
			if r.ExitCode() != 0 || r.Cases < adapter.cases {
				t.Errorf("%d cases, errors %q, findings %+v", r.Cases, r.Errors, r.Findings)
			}
			if adapter.variant != "" {
				variant := engine.Target{Subject: New("variant", shellquote.Join(append(argv, adapter.variant)...), 0), Depth: gen.Quick}
				r, err := engine.On(panel.New(nil, nil)).Check(t.Context(), []engine.Target{variant}, engine.DefaultPlan([]oracle.Mode{64}, nil))
				if err != nil || r.ExitCode() != 0 || r.Cases < adapter.cases {
					t.Errorf("with %s: %v, %+v", adapter.variant, err, r)
				}
			}
			if len(faults) == 0 {
				return
			}
			found := check(engine.DefaultPlan([]oracle.Mode{64}, nil), gen.Full, nil).Findings
			for _, fault := range faults {
				if !slices.ContainsFunc(found, fault.isShownBy) {
					t.Errorf("no finding of up to 6 items shows the fault of %.60q", fault.witness)
				}
			}
		})
	}
}

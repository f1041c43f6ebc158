package assembler

import (
	"bytes"
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func verdict(t *testing.T, target run.Target, modes ...oracle.Mode) *report.Report {
	t.Helper()
	target.Depth = gen.Quick
	return verdictOn(t, target, run.DefaultPlan(modes, nil))
}

func verdictOn(t *testing.T, target run.Target, plan run.Plan) *report.Report {
	t.Helper()
	panel := panel.New([]oracle.Oracle{model.New()}, &known.List{})
	r, err := run.On(panel).Check(t.Context(), []run.Target{target}, plan)
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r
}

func in(context layout.Context) func(layout.Request) bool {
	return func(r layout.Request) bool {
		return r.Context == context && r.Boundary <= 256 && r.Length <= 256 && !isBundle(r.Op) && !isLayout(r)
	}
}

// Each fault is first sought without the driver, so that a release that has fixed it passes.
func TestRealFaultsAreFound(t *testing.T) {
	i586, err := rules.ParseCPU("i586")
	if err != nil {
		t.Fatal(err)
	}
	const bundled = ".bundle_align_mode 5; nop; .p2align 6; ret"
	for name, fault := range map[string]struct {
		command, source, bytes string
		subject                string
		mode                   oracle.Mode
		context                layout.Context
		cpu                    rules.CPU
		rule                   *rules.Rule
		layouts                bool
		item                   string // that the witness has
	}{
		"32-bit LEA in 64-bit code": {command: "as --64 -mtune=i686 in.s -o out", source: ".nops 3; ret", bytes: "8d7600c3",
			subject: "gas/-mtune=i686", mode: 64, rule: rules.NoEffect},
		"filler for the last mode": {command: "as --64 in.s -o out", source: "nop; .p2align 2; ret; .code16", bytes: "908d7400c3",
			subject: "gas", mode: 64, context: layout.MixedMode, rule: rules.WholeInstructions},
		"16-bit jump": {command: "as --32 in.s -o out", source: "nop; .p2align 8; ret; .code16", bytes: "9066e9f9000000",
			subject: "gas", mode: 32, context: layout.MixedMode, rule: rules.JumpTarget},
		"zeros": {command: "tcc -c in.s -o out", source: "nop; .p2align 2; ret", bytes: "90000000c3",
			subject: "tcc", mode: 64, rule: rules.NoEffect},
		"long NOP for softfloat": {command: "GOARCH=386 GO386=softfloat go tool asm -p main -o out in.s", source: "TEXT f(SB),4,$0; CLD; PCALIGN $8; RET", bytes: "fc0f1f8000000000c3",
			subject: "go/GO386=softfloat", mode: 32, cpu: i586, rule: rules.CPUSupport},
		"gas crosses a bundle": {command: "as --64 in.s -o out", source: bundled, bytes: "90" + l11 + l11 + l11,
			subject: "gas", mode: 64, context: layout.Bundled, rule: rules.BundleCrossing},
		"llvm-mc crosses a bundle": {command: "llvm-mc -filetype=obj -triple=x86_64 -mcpu=bdver1 in.s -o out", source: bundled, bytes: "90" + l11 + l11 + l11,
			subject: "llvm-mc/-mcpu=bdver1", mode: 64, context: layout.Bundled, rule: rules.BundleCrossing},
		"NOP after STI": {command: "as --64 " + gasJCC + " in.s -o out", source: "L: .fill 29,1,0xfc; .balign 2; sti; jmp L", bytes: "fb90ebde",
			subject: "gas/" + gasJCC, mode: 64, layouts: true, rule: rules.InterruptShadow},
		"NOTRACK": {command: "llvm-mc -filetype=obj -triple=i386 " + llvmPrefixes + " in.s -o out", source: "L: .fill 27,1,0xfc; cld; jmp *%eax; jne L", bytes: "3e3effe0",
			subject: "llvm-mc/" + llvmPrefixes, mode: 32, layouts: true, rule: rules.PrefixPadding},
		"a difference in SLEB128": {command: "as --64 in.s -o out", source: "b: .skip 3; a: .sleb128 a-b", bytes: "000000838080",
			subject: "gas", mode: 64, layouts: true, item: "sleb", rule: rules.BranchTarget},
		"the counter of JCXZL": {command: "GOARCH=386 go tool asm -p main -o out in.s", source: "TEXT f(SB),4,$0; L: JCXZL L", bytes: "67e3fe",
			subject: "go", mode: 32, layouts: true, item: "jcxz", rule: rules.PrefixPadding},
		"a label in a locked group": {command: "llvm-mc -filetype=obj -triple=x86_64 -mc-relax-all in.s -o out",
			source: ".bundle_align_mode 4; .bundle_lock; cld; L: jmp L; .bundle_unlock", bytes: "fce9faffffff",
			subject: "llvm-mc/-mc-relax-all", mode: 64, layouts: true, item: "lock", rule: rules.BranchTarget},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := open(t, fault.subject, Options{})[0]
			want, _ := hex.DecodeString(fault.bytes)
			present := bytes.Contains(assembleDirectly(t, fault.command, fault.source), want)
			wants := in(fault.context)
			if fault.layouts {
				wants = func(r layout.Request) bool {
					return isLayout(r) && (fault.item == "" || len(r.Items) <= 8 && !layout.Has(r.Items, layout.AlignItem)) // on which Go may hang
				}
			}
			target := run.Target{Subject: s, Wants: wants, Rules: rules.Options{CPU: fault.cpu, OwnPadding: PolicyOf(s).OwnPadding}}
			if fault.item != "sleb" { // that fault needs the whole of the default check
				target.Depth = gen.Quick
			}
			r := verdictOn(t, target, run.DefaultPlan([]oracle.Mode{fault.mode}, nil))
			found := slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
				return f.Rule == fault.rule.Name && f.Demo != nil && strings.Contains(f.Request, fault.item)
			})
			t.Logf("%s has the fault: %v", s.(subject.Versioned).Version(), present)
			if present && !found {
				t.Errorf("no finding of %s with a demo in %+v", fault.rule.Name, r.Findings)
			}
		})
	}
}

// l11 is the 11-byte NOP. Three after one byte run over offset 32.
const l11 = "66662e0f1f840000000000"

// assembleDirectly returns the file "out", which is empty if the tool refuses the source.
func assembleDirectly(t *testing.T, command, source string) []byte {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(cmd.Dir, "in.s"), []byte(source+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if message, err := cmd.CombinedOutput(); err != nil {
		t.Logf("%s: %v: %s", command, err, message)
	}
	output, _ := os.ReadFile(filepath.Join(cmd.Dir, "out"))
	return output
}

func TestRightAssemblersPass(t *testing.T) {
	for name, contexts := range map[string][]layout.Context{
		"gas": oneModeContexts, "llvm-mc": withoutBundles, "llvm-mc/-x86-pad-for-align " + llvmPrefixes: oneModeContexts,
		"nasm": oneModeContexts[:1], "yasm": allContexts, "fasm": allContexts, "go": allContexts,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, s := range open(t, name, Options{}) {
				wants := func(r layout.Request) bool {
					return slices.Contains(contexts, r.Context) && r.Boundary <= 256 && !isLayout(r)
				}
				if r := verdict(t, run.Target{Subject: s, Wants: wants}, 32, 64); len(r.Findings) > 0 || r.Cases < 500 {
					t.Errorf("%s: %d cases, findings %+v", s.Name(), r.Cases, r.Findings)
				}
			}
		})
	}
}

func TestStylesMatchTheirAssemblers(t *testing.T) {
	for name, style := range map[string]encoder.Style{
		"llvm-mc/-mcpu=silvermont": encoder.LLVM7, "llvm-mc/-mcpu=x86-64": encoder.LLVM10,
		"llvm-mc/-mcpu=bdver1": encoder.LLVM11, "llvm-mc/-mcpu=znver1": encoder.LLVM15, "go": encoder.Intel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Bundles of one size show how padding is split at a boundary.
			wants := func(r layout.Request) bool {
				return r.Context == layout.Plain && r.Op != layout.Trap && !isLayout(r) && (!isBundle(r.Op) || r.Boundary == 32)
			}
			target := run.Target{Subject: open(t, name, Options{})[0], Wants: wants, Rules: rules.Options{Expect: reference.Style(style)}}
			if r := verdict(t, target, 32, 64); len(r.Findings) > 0 || r.Cases < 3000 {
				t.Errorf("%d cases, findings %+v", r.Cases, r.Findings)
			}
		})
	}
}

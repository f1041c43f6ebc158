package assembler

import (
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
)

func align(boundary int) layout.Request {
	return layout.Request{Op: layout.Align, Mode: 64, Boundary: boundary, Pos: 1}
}

func TestACapOnTheAlignmentOfSectionsIsCaught(t *testing.T) {
	s := twistedGas(t, `as "$@" && exec objcopy --set-section-alignment '.text*=16' "$4"`, 0)
	for request, want := range map[string]bool{
		"align 64 16 1": false, "align 64 32 1": true, "trap 32 64 0": true, "bundle 64 32 30 4": true,
		"layout 64 0 jmp:0 align:16 label:0": false, "layout 64 0 jmp:0 align-max:64:3 label:0": true,
	} {
		r, err := layout.ParseRequest(request)
		if err != nil {
			t.Fatal(err)
		}
		findings := verdictOn(t, run.Target{Subject: s}, run.ListPlan([]layout.Request{r}, nil)).Findings
		found := slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Rule == rules.SectionAlignment.Name && f.Demo != nil })
		if found != want || len(findings) > 1 {
			t.Errorf("%s: got %+v", request, findings)
		}
	}
}

func TestASectionWithNothingToPadNeedsNoAlignment(t *testing.T) {
	target := run.Target{Subject: open(t, "gas/"+gasJCC, Options{})[0]}
	if r := verdictOn(t, target, run.ListPlan([]layout.Request{parse(t, "64 0 jcc section:0")}, nil)); r.Cases != 1 || len(r.Findings) > 0 {
		t.Errorf("%d cases, findings %+v", r.Cases, r.Findings)
	}
}

func TestEachObjectFormatGivesTheAlignment(t *testing.T) {
	for name, format := range map[string]string{
		"gas": "ELF", "llvm-mc": "ELF", "tcc": "ELF", "go": "Go",
		"llvm-mc/coff": "COFF", "llvm-mc/macho": "Mach-O", "llvm-mc/-triple=x86_64-w64-mingw32": "COFF", "llvm-mc/-triple x86_64-apple-macos11": "Mach-O",
	} {
		got := ask(t, open(t, name, Options{})[0], align(256))[0].Section
		if got == nil || *got != (layout.Section{Format: format, Alignment: 256}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// COFF has no code for an alignment over 8192. Release 14 of llvm-mc writes that of 8192, and release 22 one that is not defined.
func TestAnAlignmentThatCOFFCannotRecordIsRefusedOrAFinding(t *testing.T) {
	requests := []layout.Request{align(8192), align(16384)}
	s := open(t, "llvm-mc/coff", Options{})[0]
	refuses := ask(t, s, requests[1])[0].Status == layout.Skip
	findings := verdictOn(t, run.Target{Subject: s}, run.ListPlan(requests, nil)).Findings
	if !refuses && (len(findings) != 1 || findings[0].Rule != rules.SectionAlignment.Name || findings[0].Count != 1) {
		t.Errorf("got %+v", findings)
	}

	careful := twisted(t, "llvm-mc/coff", `grep -qs 'p2align 14' "$3" && { echo 'error: too large' >&2; exit 1; }`, 0)
	if got := ask(t, careful, requests...); got[0].Status != layout.Bytes || got[1].Status != layout.Skip {
		t.Errorf("got %+v", got)
	}
}

func FuzzExtents(f *testing.F) {
	for _, format := range objectFormats {
		f.Add([]byte(format.magic + "\x00go120ld"))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		if extents, err := extentsOf(output); err != nil && extents != nil {
			t.Errorf("got both %v and %v", extents, err)
		}
	})
}

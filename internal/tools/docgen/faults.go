package main

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// oneOfEach keeps a finding of each cause: the first in the widest mode.
func oneOfEach(findings []report.Finding, cause func(report.Finding) string) (kept []report.Finding) {
	for _, f := range findings {
		if at := slices.IndexFunc(kept, func(k report.Finding) bool { return cause(k) == cause(f) }); at < 0 {
			kept = append(kept, f)
		} else if f.Mode > kept[at].Mode {
			kept[at] = f
		}
	}
	return kept
}

// decoderFaults lists the known divergences whose witness shows them here. Releases of one decoder share those that they have in common.
func decoderFaults() string {
	const capstone5, llvm14 = "capstone=.tools/newest/lib/libcapstone.so.5", "llvm=libLLVM-14.so.1"
	divergences := known.BuiltIn().Divergences
	releases := map[string][]string{}
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		var witnesses string
		for _, d := range divergences {
			if d.Mode == mode {
				witnesses += d.Witness + "\n"
			}
		}
		for _, decoder := range []string{"x86asm", "capstone", capstone5, "zydis", llvm14, "llvm", "objdump", "ndisasm"} {
			r := diffrun(witnesses, "diff", "-", "--mode", fmt.Sprint(mode), "--oracles", "cpu,"+decoder)
			for _, d := range divergences {
				if d.Mode == mode && slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.KnownAs == d.ID }) {
					releases[d.ID] = append(releases[d.ID], r.Oracles[1].Version)
				}
			}
		}
	}
	lists := map[string]string{}
	for _, d := range divergences {
		if releases[d.ID] != nil {
			lists[d.Oracle+" "+strings.Join(releases[d.ID], " and ")] += faultLine(d.Summary, d.Witness, d.Mode)
		}
	}
	text := "\n## Decoders\n"
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		text += "\n### " + name + "\n\n" + lists[name]
	}
	return text
}

func faultLine(what, witness string, mode oracle.Mode) string {
	if mode == oracle.Mode64 {
		return fmt.Sprintf("- %s: `%s`\n", what, witness)
	}
	return fmt.Sprintf("- %s: `%s` (%d-bit)\n", what, witness, mode)
}

// emulatorFaults lists each cause once, in whichever mode shows it.
func emulatorFaults() string {
	text := "\n## Emulators\n"
	for _, e := range []struct{ name, version, flag, command string }{
		{"QEMU", "qemu-x86_64 --version", "--emulator", "qemu-x86_64"},
		{"Unicorn", "/usr/bin/python3 -c 'import unicorn; print(unicorn.__version__)'", "--exec", "/usr/bin/python3 adapters/unicorn_engine.py"},
		{"Valgrind", "valgrind --version", "--emulator", "valgrind -q --tool=none"},
	} {
		version, err := exec.Command("sh", "-c", e.version).Output()
		check(err)
		findings := slices.DeleteFunc(diffrun("", "check", e.flag, e.command).Findings, func(f report.Finding) bool { return f.Subject != e.command })
		text += fmt.Sprintf("\n### %s %s\n\n%d findings with `%s`.\n\n",
			e.name, proc.VersionIn(string(version)), len(findings), shellquote.Join(e.flag, e.command))
		what := func(f report.Finding) string {
			what, _, _ := strings.Cut(strings.TrimPrefix(f.Message, e.command+" "), ";")
			if f.EmittedBy != "" {
				what += ", as emitted by " + f.EmittedBy
			}
			return what
		}
		for _, f := range oneOfEach(findings, what) {
			text += faultLine(what(f), f.Bytes, f.Mode)
		}
	}
	return text
}

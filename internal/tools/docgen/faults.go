package main

import (
	"fmt"
	"log"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// assemblerJobs are the checks behind the page. The matrix is narrowed to keep it short.
var assemblerJobs = [][]string{
	{"all", "--mode", "16,32,64", "--ops", "nop,align,trap,bundle,bundle-end"},
	{"all", "--matrix", "--request", "align 64 4 1", "--request", "align 64 64 1", "--request", "align 64 256 1",
		"--request", "align 32 4 1", "--request", "align 32 64 1", "--request", "align 32 256 1"},
	{"go/GO386=softfloat", "--mode", "32", "--cpu", "i586", "--ops", "align"},
	{"gas/-mbranches-within-32B-boundaries", "--request", "bundle 64 16 3 9", "--request", "bundle 64 16 0 10", "--request", "layout 64 19 jcc nop:11 jmp:0 label:0"},
	{"all", "gas/-mbranches-within-32B-boundaries", "llvm-mc/-mc-relax-all", "--ops", "layout", "--mode", "64"},
	{"llvm-mc/-x86-branches-within-32B-boundaries -x86-pad-max-prefix-size=5", "--ops", "layout", "--mode", "32"},
}

// assemblerFaults has a row for each fault of the installed assemblers.
func assemblerFaults() string {
	releases, faults := map[string]string{}, map[string][]report.Finding{}
	for _, job := range assemblerJobs {
		r := diffrun("", append([]string{"check"}, job...)...)
		if len(r.Missing) > 0 {
			log.Fatalf("%s: %s", r.Missing[0].Name, r.Missing[0].Reason)
		}
		for _, s := range r.Subjects {
			releases[toolOf(s.Name)] = toolOf(s.Name) + " " + s.Version
		}
		for _, f := range r.Findings {
			if !f.Advisory && !isListedByHand(f) {
				faults[toolOf(f.Subject)] = append(faults[toolOf(f.Subject)], f)
			}
		}
	}
	text := "\n## Assemblers\n\n| tool | fault | reproduction |\n|---|---|---|\n"
	for _, tool := range slices.Sorted(maps.Keys(releases)) {
		for _, f := range oneOfEach(faults[tool], assemblerCause) {
			if _, complaint, found := strings.Cut(f.Output, "Error: "); found {
				f.Message = "refuses valid input: " + strings.Split(complaint, "\n")[0]
			}
			text += fmt.Sprintf("| %s | %s | `%s` |\n", releases[tool], f.Message, f.Reproduce)
		}
	}
	return text
}

// isListedByHand reports a fault in distances or ranges. Many share one rule, and some have a witness too long for a table.
func isListedByHand(f report.Finding) bool {
	const longest = 200
	return len(f.Request) > longest || distanceItem.MatchString(f.Request)
}

var distanceItem = regexp.MustCompile(` (extern|delta|uleb|sleb|jcxz):`)

func toolOf(subject string) string {
	tool, _, _ := strings.Cut(subject, "/")
	return tool
}

// assemblerCause is the same in every mode and variant. Only prefixes are wrong in several ways under one rule.
func assemblerCause(f report.Finding) string {
	if f.Rule == "prefix-padding" {
		return f.Message
	}
	return f.Context + " " + f.Rule
}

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
	const capstone5 = "capstone=.tools/newest/lib/libcapstone.so.5"
	divergences := known.BuiltIn().Divergences
	releases := map[string][]string{}
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		var witnesses string
		for _, d := range divergences {
			if d.Mode == mode {
				witnesses += d.Witness + "\n"
			}
		}
		for _, decoder := range []string{"x86asm", "capstone", capstone5, "zydis", "llvm", "objdump", "ndisasm"} {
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
			e.name, regexp.MustCompile(`\d+(\.\d+)+`).Find(version), len(findings), shellquote.Join(e.flag, e.command))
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

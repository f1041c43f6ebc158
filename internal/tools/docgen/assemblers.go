package main

import (
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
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
			if !f.Advisory {
				faults[toolOf(f.Subject)] = append(faults[toolOf(f.Subject)], f)
			}
		}
	}
	text := "\n## Assemblers\n\n| tool | fault | reproduction |\n|---|---|---|\n"
	var clean []string
	for _, tool := range slices.Sorted(maps.Keys(releases)) {
		if faults[tool] == nil {
			clean = append(clean, releases[tool])
		}
		for _, f := range oneOfEach(faults[tool], assemblerCause) {
			if _, complaint, found := strings.Cut(f.Output, "Error: "); found {
				f.Message = "refuses valid input: " + strings.Split(complaint, "\n")[0]
			}
			text += fmt.Sprintf("| %s | %s | `%s` |\n", releases[tool], f.Message, f.Reproduce)
		}
	}
	return text + "\nNothing was found in " + strings.Join(clean, ", ") + ".\n"
}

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

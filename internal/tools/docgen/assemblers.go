package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/report"
)

// assemblerJobs are the checks behind the page. The matrix is narrowed to keep it short.
var assemblerJobs = [][]string{
	{"all", "--mode", "16,32,64", "--ops", "nop,align,trap,bundle,bundle-end"},
	{"all", "--matrix", "--request", "align 64 4 1", "--request", "align 64 64 1", "--request", "align 64 256 1",
		"--request", "align 32 4 1", "--request", "align 32 64 1", "--request", "align 32 256 1"},
	{"go/GO386=softfloat", "--mode", "32", "--cpu", "i586", "--ops", "align"},
	{"gas/-mbranches-within-32B-boundaries", "--request", "bundle 64 16 3 9", "--request", "bundle 64 16 0 10"},
	{"all", "gas/-mbranches-within-32B-boundaries", "llvm-mc/-mc-relax-all", "--ops", "layout", "--mode", "64"},
	{"llvm-mc/-x86-branches-within-32B-boundaries -x86-pad-max-prefix-size=5", "--ops", "layout", "--mode", "32"},
}

// assemblersPage lists the findings on each installed assembler.
func assemblersPage() string {
	var text strings.Builder
	var subjects []report.Subject
	var findings []report.Finding
	text.WriteString("The table comes from these commands:\n\n```sh\n")
	for _, job := range assemblerJobs {
		r := diffrun(append([]string{"check"}, job...)...)
		if len(r.Missing) > 0 {
			log.Fatalf("%s: %s", r.Missing[0].Name, r.Missing[0].Reason)
		}
		fmt.Fprintf(&text, "diffrun check %s\n", shellquote.Join(job...))
		subjects = append(subjects, r.Subjects...)
		findings = append(findings, slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
			return f.Advisory || slices.ContainsFunc(findings, func(earlier report.Finding) bool { return earlier.ID == f.ID })
		})...)
	}
	text.WriteString("```\n\n| assembler | variants | context | mode | rule | request | what is wrong |\n|---|---|---|--:|---|---|---|\n")
	for _, s := range subjects {
		if !strings.Contains(s.Name, "/") && !strings.Contains(text.String(), "\n| "+s.Name+" ") {
			writeFaults(&text, s, findings)
		}
	}
	return text.String()
}

// writeFaults gives a row to each fault of an assembler, with all the variants that have it.
func writeFaults(text *strings.Builder, tool report.Subject, findings []report.Finding) {
	type fault struct {
		context string
		mode    int
		rule    string
		layout  string // its finding: one rule may have several causes
	}
	var faults []fault
	witness, variants := map[fault]report.Finding{}, map[fault][]string{}
	for _, f := range findings {
		name, variant, _ := strings.Cut(f.Subject, "/")
		if name != tool.Name {
			continue
		}
		key := fault{cmp.Or(f.Context, "plain"), int(f.Mode), f.Rule, ""}
		if strings.HasPrefix(f.Request, "layout") {
			key.layout = f.ID
		}
		if least, seen := witness[key]; !seen {
			faults, witness[key] = append(faults, key), f
		} else if f.Rank < least.Rank {
			witness[key] = f
		}
		if variant != "" && !slices.Contains(variants[key], variant) {
			variants[key] = append(variants[key], variant)
		}
	}
	if len(faults) == 0 {
		fmt.Fprintf(text, "| %s %s | | | | | | nothing found |\n", tool.Name, tool.Version)
	}
	slices.SortFunc(faults, func(a, b fault) int {
		return cmp.Or(cmp.Compare(b.context, a.context), cmp.Compare(a.mode, b.mode), cmp.Compare(a.rule, b.rule), cmp.Compare(a.layout, b.layout))
	})
	for _, key := range faults {
		names := ""
		if len(variants[key]) > 0 {
			names = "`" + strings.Join(variants[key], "` `") + "`"
		}
		fmt.Fprintf(text, "| %s %s | %s | %s | %d | %s | `%s` | %s |\n",
			tool.Name, tool.Version, names, key.context, key.mode, key.rule, witness[key].Request, witness[key].Message)
	}
}

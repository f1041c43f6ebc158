package render

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

func sampleFinding(id string) report.Finding {
	return report.Finding{
		ID: id, Rule: "no-effect", Subject: "gas", Mode: 64, Bytes: "66908d742600", Offset: 2, Count: 1200,
		Message: "8d 74 26 00 clears the top half of RSI", Reproduce: "diffrun check gas",
		Request: "nop 64 6", Context: "after-data", Output: "warning: one\nwarning: two\n", Rank: "6",
		Answers: []report.Answer{
			{Oracle: "model", Status: "accepted", Length: 4, Class: oracle.Other, Text: "a LEA"},
			{Oracle: "x86asm", Status: "refused", Text: "(bad)", Wrong: true},
		},
		Demo:  &report.Demo{File: "pad.s", Source: "nop\n\t.nops 6\n", Command: "as pad.s"},
		Place: &report.Place{File: "my lib/a.out", Section: ".text", Symbol: "main", Address: 0x401000},
	}
}

// sample has something in every list and pointer of a report.
func sample() *report.Report {
	known := report.Finding{
		ID: "lock", Rule: "same-boundaries", Subject: "capstone", Mode: 64, Bytes: "f00f1f00", Count: 192,
		Known: true, KnownAs: "capstone-lock", Reason: "it ignores LOCK", Message: "capstone 4.0.2 accepts LOCK on 0F 1F; the CPU faults",
	}
	row := report.MapRow{Opcode: "0f1f", Cases: make([]int64, 256), Departed: make([]int64, 256)}
	for i := range row.Cases {
		row.Cases[i], row.Departed[i] = 3, int64(i/64)
	}
	shares := func(name string) []report.Share { return []report.Share{{Name: name, Count: 5, Bytes: 40}} }
	return &report.Report{
		Command: "check", Job: "diffrun check gas", Cases: 5000, BoundaryDisagreements: new(int64(192)),
		Oracles:  []report.Oracle{{Name: "capstone", Version: "4.0.2", Judged: 4000}, {Name: "model", Version: "1", Judged: 5000}},
		Missing:  []report.Missing{{Name: "zydis", Reason: "no library", Install: "apt-get install libzydis4.0"}},
		Findings: []report.Finding{known, sampleFinding("lea")},
		Notes:    []report.Finding{sampleFinding("note")},
		Fixed:    []report.Finding{sampleFinding("gone")},
		Stale:    []report.Stale{{ID: "old-fault", Oracle: "capstone", Version: "4.0.2"}},
		Subjects: []report.Subject{{
			Name: "gas", Version: "2.40", Mode: 64, Paddings: 9, Styles: []string{"llvm11"}, NaClRefuses: "66660f1f00",
			Coverage: []report.Coverage{{Op: "trap", Skipped: 7}, {Op: "nop", Passed: 3000, Failed: 1200, Skipped: 1}, {Op: "align", Passed: 792}},
			Splits:   []report.Split{{Length: 4, Bytes: "0f1f0090"}, {Length: 5, Bytes: "eb02cccc90"}},
		}},
		Maps: []report.Map{{Oracle: "capstone", Mode: 64, Rows: []report.MapRow{row}}},
		Scan: &report.Scan{
			Instructions: 900,
			Padding:      report.Padding{Bytes: 40, ByForm: shares("long NOP"), ByLength: shares("8"), ByPlace: shares("between functions")},
			Marks:        []report.Mark{{Kind: "start", Form: "ud2", Tag: 111, Place: *sampleFinding("").Place}},
			Files:        []report.ScannedFile{{Name: "a.out", Format: "ELF", Code: 1000, Examined: 950, Padding: 40, Styles: []string{"intel"}}},
		},
	}
}

func withCost(r *report.Report) *report.Report {
	timed := []report.Timed{{Length: 1, Bytes: "90", Split: "1", Cycles: 0.5}}
	r.Cost = []report.Cost{{Style: "v8", Mode: 64, Cycles: 0.5, Lengths: timed, Untimed: "it skips"}}
	r.Timing = &report.Timing{CPU: "a CPU", Modes: []report.Cheapest{{Mode: 64, Best: timed, ColdBest: timed}}}
	return r
}

func written(t testing.TB, r *report.Report, format string, options Options) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, r, format, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// eachString visits every string that can be reached from v, with its path.
func eachString(v reflect.Value, path string, visit func(path string, s reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() { // no format has what is unexported
			visit(path, v)
		}
	case reflect.Pointer:
		eachString(v.Elem(), path, visit)
	case reflect.Slice:
		for i := range v.Len() {
			eachString(v.Index(i), fmt.Sprintf("%s[%d]", path, i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			eachString(v.Field(i), path+"."+v.Type().Field(i).Name, visit)
		}
	}
}

// filledWith is the sample with text in every string.
func filledWith(text string) *report.Report {
	r := sample()
	r.Errors = []string{""}
	eachString(reflect.ValueOf(r), "", func(_ string, s reflect.Value) { s.SetString(text) })
	return r
}

func manyFindings(n int) *report.Report {
	r := sample()
	for i := range n {
		r.Findings = append(r.Findings, sampleFinding(fmt.Sprint("lea", i)))
	}
	return r
}

func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, clip(got, 6000))
		}
	}
}

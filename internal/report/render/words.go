package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// This file has the phrases that every format shares. They may hold untrusted text.

// number puts commas between the thousands.
func number[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for at := len(text) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func plural[N int | int64](n N, noun string) string { return number(n) + " " + inflect(n, noun) }

func inflect[N int | int64](n N, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// some gives a count and a word, or nothing for none.
func some[N int | int64](n N, word string) string {
	if n == 0 {
		return ""
	}
	return number(n) + " " + word
}

// moreBytes stands for bytes that are not shown.
func moreBytes(n int) string { return "(" + plural(n, "more byte") + ")" }

func percent(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

// sizeOf counts a set, of which it may have only a sample.
func sizeOf(set *report.Set, noun string) string {
	n, exact := set.Size()
	if !exact {
		return "about " + plural(n, noun)
	}
	return plural(n, noun)
}

// each gives the view of each item.
func each[T, View any](items []T, view func(T) View) (views []View) {
	for _, item := range items {
		views = append(views, view(item))
	}
	return views
}

// joinSome joins the parts that are not empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func modeName(mode oracle.Mode) string {
	if mode == 0 {
		return ""
	}
	return fmt.Sprintf("%d-bit", mode)
}

// A verdict is the outcome of a run in one line of a terminal.
type verdict struct {
	Word   string // OK, FAIL, ERROR or INCOMPLETE
	Detail string

	above     []string // what the line has no room for
	unchecked [][]string
}

// notChecked heads each list of what a target skipped.
const notChecked = "not checked:"

// width is that of a terminal.
const width = 80

func verdictOf(r *report.Report) verdict {
	v, parts := verdict{Word: "OK", Detail: findingsWords(r)}, []string(nil)
	because := func(word, reason string) {
		parts = append(parts, v.Detail)
		v.Word, v.Detail = word, reason
	}
	switch code := r.ExitCode(); {
	case len(r.Errors) > 0:
		because("ERROR", plural(len(r.Errors), "part")+" of the job could not be done")
	case code == 2 && r.Partial:
		because("INCOMPLETE", "interrupted, so the report is partial")
	case code == 2 && r.Unexplained() > 0:
		because("INCOMPLETE", plural(r.Unexplained(), "request")+" dropped for no known cause")
	case code == 2:
		v.Word, v.Detail = "ERROR", "nothing was judged"
	case code == 1:
		v.Word = "FAIL"
	}
	if r.Partial && v.Word != "INCOMPLETE" {
		parts = append(parts, whyPartial(r)+", so the report is partial")
	}
	if dropped := r.Dropped(); dropped > 0 { // this limits what the verdict says, so it comes first
		parts = append(parts, plural(dropped, "request")+" dropped")
	}
	parts = append(parts, coverageOfScan(r), otherFindingsWords(r), emittedWords(r))
	for _, part := range parts {
		if longer := joinSome("; ", v.Detail, part); len(v.Word+": "+longer) <= width {
			v.Detail = longer
		} else if part != "" {
			v.above = append(v.above, part)
		}
	}
	if r.Shard == nil && len(r.Errors) == 0 {
		v.unchecked = r.Unchecked()
	}
	return v
}

// coverageOfScan says how much a scan read. With compressed files it is briefer, so that the verdict's line has room for both.
func coverageOfScan(r *report.Report) string {
	switch {
	case r.Scan == nil:
		return ""
	case r.Compressed > 0 && r.Instructions > 0:
		return report.Total(r.Files).ExaminedShare() + " examined; " + plural(r.Compressed, "compressed file") + " not read"
	case r.Compressed > 0:
		return plural(r.Compressed, "compressed file") + " not read"
	case r.Instructions > 0:
		return report.Total(r.Files).ExaminedShare() + " of the code examined"
	}
	return ""
}

// isAboutOracles reports whether the oracles are what a run judges. Otherwise their faults are not the user's.
func isAboutOracles(r *report.Report) bool {
	return r.BoundaryDisagreements != nil && len(r.Subjects) == 0
}

// isDivergence reports whether a finding is in the list of known divergences.
func isDivergence(f *report.Finding) bool { return f.Known && f.KnownAs != report.Baseline }

// isOraclesKnownFault reports whether a finding is a known divergence of an oracle, in a run that is on the user's target or files.
func isOraclesKnownFault(r *report.Report, f *report.Finding) bool {
	return isDivergence(f) && (r.Scan != nil || r.Scopes != nil && r.Command != "diffrun")
}

// otherFindingsWords counts the findings that do not fail the run.
func otherFindingsWords(r *report.Report) string {
	known := r.CountFindings(func(f *report.Finding) bool { return f.Known && !isOraclesKnownFault(r, f) })
	advisory := r.CountFindings(func(f *report.Finding) bool { return f.Advisory && !f.Known })
	return joinSome(", ", some(known, "known"), some(advisory, "advisory on oracles"), some(len(r.Fixed), "fixed"), some(len(r.Stale), "stale"),
		some(len(r.Notes), inflect(len(r.Notes), "note")))
}

func findingsWords(r *report.Report) string {
	found, among := plural(r.Failing(), "finding"), plural(r.Cases, "case")
	if r.CountFindings(func(f *report.Finding) bool { return !isOraclesKnownFault(r, f) }) == 0 {
		found = "no findings"
	} else if r.Failing() == 0 {
		found = "no new findings"
	}
	if r.Scan != nil {
		among = plural(len(r.Files), "file")
	}
	if r.Shard != nil {
		among += " of shard " + r.Shard.String()
	}
	return found + " in " + among
}

// emittedWords says how many findings are on real padding, if any is on a subject as a decoder or emulator.
func emittedWords(r *report.Report) string {
	failing := func(test func(*report.Finding) bool) int {
		return r.CountFindings(func(f *report.Finding) bool { return f.Fails() && test(f) })
	}
	if failing(func(f *report.Finding) bool {
		return f.IsOnDecoding() || f.Request == "" && f.Bytes != "" && r.Checks(f.Subject, layout.Decode, f.Mode)
	}) == 0 {
		return ""
	}
	none := "none on"
	if failing(func(f *report.Finding) bool { return f.Request != "" && !f.IsOnDecoding() }) > 0 {
		none = "none in decoding on"
	}
	emitted := failing(func(f *report.Finding) bool { return f.EmittedBy != "" })
	return cmp.Or(some(emitted, "on"), none) + " padding that real toolchains emit"
}

// status is the one word for what a finding means to the run.
func status(f *report.Finding) string {
	switch {
	case f.Known:
		return "known"
	case f.Advisory:
		return "advisory"
	}
	return "fail"
}

// who names the subject of a finding, with its mode.
func who(f *report.Finding) string { return joinSome(", ", f.Subject, modeName(f.Mode)) }

func howMany(f *report.Finding) string {
	switch {
	case f.Place != nil:
		return plural(f.Count, "place")
	case f.Request != "", f.Rule == rules.LostCoverage.Name:
		return plural(f.Count, "request")
	}
	return plural(f.Count, "encoding")
}

// oneLine says who is wrong, why and how often.
func oneLine(f *report.Finding) string {
	text := strings.TrimSuffix(f.Message, ".")
	if !strings.HasPrefix(text, f.Subject) {
		text = f.Subject + ": " + text
	}
	return joinSome("; ", text, howMany(f), f.Spread)
}

func request(f *report.Finding) string {
	if f.Context == "" {
		return f.Request
	}
	return f.Request + " (" + f.Context + ")"
}

func knownAs(f *report.Finding) string { return joinSome(": ", f.KnownAs, f.Reason) }

func answerWords(a report.Answer) string {
	length, class := a.Status, ""
	if a.Length > 0 {
		length = plural(a.Length, "byte")
	}
	if a.Class != oracle.Unknown {
		class = a.Class.String()
	}
	if a.Wrong {
		return joinSome(", ", length, class) + " (wrong)"
	}
	return joinSome(", ", length, class)
}

func staleWords(s report.Stale) string {
	return fmt.Sprintf("%s no longer shows the known divergence %s", joinSome(" ", s.Oracle, s.Version), s.ID)
}

func missingWords(m report.Missing) string {
	text := m.Name + ": " + cmp.Or(m.Reason, "not found")
	if m.Install != "" {
		text += "; to get it: " + m.Install
	}
	return text
}

// remarks lists what a run has to say besides findings and errors.
func remarks(r *report.Report) []string {
	v := verdictOf(r)
	return slices.Concat(costWords(r), r.Advice, r.Remarks, v.above,
		each(v.unchecked, func(list []string) string { return notChecked + " " + strings.Join(list, ", ") }),
		each(r.Stale, func(s report.Stale) string { return "Stale: " + staleWords(s) }),
		each(r.Missing, func(m report.Missing) string { return "Missing " + missingWords(m) }))
}

// whyPartial does not blame Ctrl-C for a run that an error may have ended.
func whyPartial(r *report.Report) string {
	if len(r.Errors) > 0 {
		return "cut short"
	}
	return "interrupted"
}

// problems lists why the job was not done in full.
func problems(r *report.Report) []string {
	lines := slices.Clone(r.Errors)
	if r.Partial {
		lines = append(lines, "the run was "+whyPartial(r)+", so the report is partial")
	} else if r.Unexplained() > 0 {
		lines = append(lines, plural(r.Unexplained(), "request")+" dropped for no known cause")
	} else if len(lines) == 0 && r.JudgedNothing() {
		lines = append(lines, "nothing was judged")
	}
	return lines
}

// An entry is a finding under the word for what it means to the run.
type entry struct {
	*report.Finding
	Status string
}

// entries lists findings, notes and fixed findings, most important first.
func entries(r *report.Report) []entry {
	return slices.Concat(under("", r.Findings), under("note", r.Notes), under("fixed", r.Fixed))
}

// under puts findings under one word or, if that is empty, each under its status.
func under(word string, list []report.Finding) []entry {
	all := make([]entry, len(list))
	for i := range list {
		all[i] = entry{&list[i], cmp.Or(word, status(&list[i]))}
	}
	return all
}

func ruleDoc(name string) string {
	if rule := rules.Named(name); rule != nil {
		return rule.Doc
	}
	return ""
}

package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"

	"github.com/nopdiff/nopdiff/internal/report"
)

// briefRows is how many rows of a table are printed without Verbose.
const briefRows = 50

// A page is plain text in the making.
type page struct {
	out   io.Writer
	color bool
}

// writeText puts what matters most last, where a terminal leaves it in view.
func writeText(w *bufio.Writer, r *report.Report, options Options) error {
	p := page{w, options.Color}
	failing := r.Failing()
	excused := r.Findings[failing:]
	if aboutDecoders := r.BoundaryDisagreements != nil && len(r.Subjects) == 0; !aboutDecoders && !options.Verbose {
		excused = slices.DeleteFunc(slices.Clone(excused), func(f report.Finding) bool { return f.Known && f.KnownAs != report.Baseline })
	}
	if len(excused) > 0 {
		fmt.Fprintln(w, p.paint("Findings that do not fail the run", color.Bold))
		p.findings(excused, "", options.Verbose)
	}
	shown := append(costTables(r, false), briefScanTables(r)...)
	if options.Verbose {
		shown = tables(r)
	}
	for _, t := range shown {
		p.table(t, options.Verbose)
	}
	if lines := summary(r); !options.Verbose && lines != nil && r.Timing == nil {
		fmt.Fprintf(w, "%s\n\n", strings.Join(lines, "\n"))
	}
	for _, m := range r.Missing {
		p.tagged("missing", missingWords(m))
	}
	p.endBlock(len(r.Missing))

	p.findings(r.Notes, "note", options.Verbose)
	p.findings(r.Fixed, "fixed", false)
	for _, s := range r.Stale {
		p.tagged("stale", staleWords(s))
	}
	p.endBlock(len(r.Stale))
	p.findings(r.Findings[:failing], "FAIL", true)
	for _, problem := range r.Errors {
		fmt.Fprintf(w, "%s %s\n", p.tag("error:"), strings.Join(plainLines(problem), "\n  | "))
	}
	p.endBlock(len(r.Errors))

	if text := totals(r); text != "" {
		fmt.Fprintln(w, strings.Replace(text, ". ", ".\n", 1))
	}
	if hidden := len(r.Findings) - failing - len(excused); hidden > 0 {
		fmt.Fprintf(w, "Known faults of decoders met on the way: %d. --verbose lists them.\n", hidden)
	}
	for _, advice := range append(costWords(r), r.Advice...) {
		fmt.Fprintln(w, Plain(advice))
	}
	v := verdictOf(r)
	fmt.Fprintf(w, "%s %s\n", p.tag(v.Word+":"), Plain(v.Detail))
	return nil
}

func (p page) paint(text string, attributes ...color.Attribute) string {
	if !p.color {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

func (p page) tag(word string) string {
	switch strings.TrimSuffix(word, ":") {
	case "FAIL", "ERROR", "error":
		return p.paint(word, color.FgRed, color.Bold)
	case "OK", "fixed":
		return p.paint(word, color.FgGreen, color.Bold)
	case "note":
		return p.paint(word, color.FgCyan)
	}
	return p.paint(word, color.FgYellow)
}

func (p page) tagged(tag, text string) { fmt.Fprintf(p.out, "%s %s\n", p.tag(tag), Plain(text)) }

func (p page) endBlock(lines int) {
	if lines > 0 {
		fmt.Fprintln(p.out)
	}
}

// findings prints a list under one tag or, if that is empty, each under its status.
func (p page) findings(list []report.Finding, listTag string, full bool) {
	for i := range list {
		f, tag := &list[i], listTag
		if tag == "" {
			tag = status(f)
		}
		if !full {
			p.tagged(tag, joinSome("  ", modeName(f.Mode), oneLine(f)))
			continue
		}
		fmt.Fprintf(p.out, "%s %s\n", p.tag(tag), p.paint(Plain(who(f)+": "+f.Rule), color.Bold)+" ("+howMany(f)+")")
		p.details(f)
		fmt.Fprintln(p.out)
	}
	if !full {
		p.endBlock(len(list))
	}
}

// detailsText is the body of a finding, for the formats that embed plain text.
func detailsText(f *report.Finding) string {
	var out strings.Builder
	page{out: &out}.details(f)
	return out.String()
}

func (p page) details(f *report.Finding) {
	fmt.Fprintf(p.out, "  %s\n", Plain(f.Message))
	p.field("emitted by", Plain(f.EmittedBy))
	if f.Place != nil {
		p.field("place", Plain(f.Place.String()))
	}
	p.field("request", Plain(request(f)))
	p.field("bytes", p.bytes(f)...)
	p.field("oracles", p.answers(f.Answers)...)
	p.field("output", quoted(f.Output)...)
	if d := f.Demo; d != nil {
		p.field(Plain(d.File), plainLines(d.Source)...) // ours, and meant to be copied
		p.field("command", Plain(d.Command))
	}
	p.field("not known", Plain(f.Spread))
	p.field("known as", Plain(knownAs(f)))
	p.field("reproduce", Plain(f.Reproduce))
	p.field("id", Plain(f.ID))
}

// quoted puts a bar before each foreign line, so that none can pass for ours,
// or for a command to a CI runner.
func quoted(text string) []string {
	lines := plainLines(text)
	for i := range lines {
		lines[i] = "| " + lines[i]
	}
	return lines
}

func (p page) field(label string, lines ...string) {
	if len(lines) == 1 && lines[0] == "" {
		return
	}
	for _, line := range lines {
		fmt.Fprintf(p.out, "    %s %s\n", p.paint(fmt.Sprintf("%-10s", label), color.Faint), line)
		label = ""
	}
}

// bytes gives a line for each instruction, at its offset.
func (p page) bytes(f *report.Finding) []string {
	if f.Listing != nil {
		return p.listing(listed(f))
	}
	pieces := witness(f)
	switch len(pieces) {
	case 0:
		return []string{Plain(clip(f.Bytes, 200))}
	case 1:
		return []string{pieces[0].String()}
	}
	width := len(fmt.Sprint(pieces[len(pieces)-1].at))
	lines := make([]string, len(pieces))
	for i, piece := range pieces {
		text := piece.String()
		if piece.faulty {
			text = p.paint(text+"  <- here", color.FgRed)
		}
		lines[i] = fmt.Sprintf("+%-*d  %s", width, piece.at, text)
	}
	return lines
}

func (p page) listing(listing []listedLine) []string {
	rows := make([][]string, len(listing))
	for i, l := range listing {
		if rows[i] = []string{l.At, l.Code, l.Item, l.Remark}; l.Faulty {
			rows[i][3] = joinSome("  ", l.Remark, "<- here")
		}
	}
	lines := columns(rows, nil)
	for i, l := range listing {
		if l.Faulty {
			lines[i] = p.paint(lines[i], color.FgRed)
		}
	}
	return lines
}

func (p page) answers(answers []report.Answer) []string {
	rows := make([][]string, len(answers))
	for i, a := range answers {
		rows[i] = []string{a.Oracle, answerWords(a), a.Text}
	}
	lines := columns(rows, nil)
	for i, a := range answers {
		if a.Wrong {
			lines[i] = p.paint(lines[i], color.FgRed)
		}
	}
	return lines
}

func (p page) table(t *table, full bool) {
	rows := t.Rows
	if !full {
		rows = rows[:min(len(rows), cmp.Or(t.briefRows, briefRows))]
	}
	fmt.Fprintln(p.out, p.paint(t.Title, color.Bold))
	lines := columns(append([][]string{t.Head}, rows...), t.Numeric)
	lines[0] = p.paint(lines[0], color.Faint)
	if omitted := len(t.Rows) - len(rows); omitted > 0 {
		lines = append(lines, "and "+number(omitted)+" more: see --verbose or --format json")
	}
	fmt.Fprintf(p.out, "  %s\n\n", strings.Join(lines, "\n  "))
}

// columns lines up untrusted cells, a line a row.
func columns(rows [][]string, numeric []bool) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Plain(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			format := "%-*s  "
			if i < len(numeric) && numeric[i] {
				format = "%*s  "
			}
			lines[n] += fmt.Sprintf(format, widths[i], Plain(cell))
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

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

	everyPlace bool // of a finding, and not only the first
}

// writeText puts what matters most last, where a terminal leaves it in view.
func writeText(w *bufio.Writer, r *report.Report, options Options) error {
	p := page{out: w, color: options.Color, everyPlace: options.Verbose}
	failing := r.Failing()
	excused := r.Findings[failing:]
	if !isAboutOracles(r) && !options.Verbose {
		excused = slices.DeleteFunc(slices.Clone(excused), func(f report.Finding) bool { return isDivergence(&f) })
	}
	if len(excused) > 0 {
		fmt.Fprintln(w, p.paint("Findings that do not fail the run", color.Bold))
		p.findings(under("", excused), options.Verbose)
	}
	for _, t := range tables(r, options.Verbose) {
		p.table(t, options.Verbose)
	}
	if !options.Verbose && r.Timing == nil {
		p.block(summary(r))
	}
	p.block(each(r.Missing, func(m report.Missing) string { return p.tagged("missing", missingWords(m)) }))
	p.findings(under("note", r.Notes), options.Verbose)
	p.findings(under("fixed", r.Fixed), false)
	p.block(each(r.Stale, func(s report.Stale) string { return p.tagged("stale", staleWords(s)) }))
	p.findings(under("FAIL", r.Findings[:failing]), true)
	p.block(each(r.Errors, func(problem string) string {
		return p.tag("error:") + " " + strings.Join(plainLines(problem), "\n  | ")
	}))

	if text := totals(r); text != "" {
		fmt.Fprintln(w, strings.Replace(text, ". ", ".\n", 1))
	}
	if hidden := len(r.Findings) - failing - len(excused); hidden > 0 {
		fmt.Fprintf(w, "Known faults of decoders met on the way: %d. --verbose lists them.\n", hidden)
	}
	v := verdictOf(r)
	for _, line := range slices.Concat(costWords(r), r.Advice, r.Remarks, v.above) {
		fmt.Fprintln(w, Plain(line))
	}
	for _, list := range v.unchecked {
		fmt.Fprintln(w, strings.Join(wrap(notChecked, list), "\n"))
	}
	fmt.Fprintln(w, p.tagged(v.Word+":", v.Detail))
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

func (p page) tagged(tag, text string) string { return p.tag(tag) + " " + Plain(text) }

// block prints lines, if there are any, and an empty one after them.
func (p page) block(lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(p.out, "%s\n\n", strings.Join(lines, "\n"))
	}
}

func (p page) findings(list []entry, full bool) {
	if !full {
		p.block(each(list, func(e entry) string { return p.tagged(e.Status, joinSome("  ", modeName(e.Mode), oneLine(e.Finding))) }))
		return
	}
	for _, e := range list {
		fmt.Fprintf(p.out, "%s %s (%s)\n", p.tag(e.Status), p.paint(Plain(who(e.Finding)+": "+e.Rule), color.Bold), howMany(e.Finding))
		p.details(e.Finding)
		fmt.Fprintln(p.out)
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
		p.field("place", p.places(f)...)
	}
	p.field("after", each(f.After, Plain)...)
	p.field("request", Plain(request(f)))
	if f.Unshrunk {
		p.field("witness", "not shrunk to the end: the time or the budget ran out")
	}
	p.field("bytes", p.bytes(f)...)
	p.field("oracles", marked(p, f.Answers, func(a report.Answer) ([]string, bool) { return []string{a.Oracle, answerWords(a), a.Text}, a.Wrong })...)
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

// places gives a line for each place that is shown, and one that counts the rest.
func (p page) places(f *report.Finding) []string {
	shown, why := f.ListedPlaces(), "a report lists the first "+number(report.MostPlaces)
	if !p.everyPlace {
		shown, why = shown[:1], "--verbose lists them"
	}
	lines := each(shown, func(place report.Place) string { return Plain(place.String()) })
	if rest := f.Count - int64(len(shown)); rest > 0 && f.OtherPlaces != nil {
		lines = append(lines, "and "+number(rest)+" more: "+why)
	}
	return lines
}

// quoted puts a bar before each foreign line, so that none can pass for ours,
// or for a command to a CI runner.
func quoted(text string) []string {
	return each(plainLines(text), func(line string) string { return "| " + line })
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
		return marked(p, listed(f), func(l listedLine) ([]string, bool) {
			if l.Faulty {
				l.Remark = joinSome("  ", l.Remark, "<- here")
			}
			return []string{l.At, l.Code, l.Item, l.Remark}, l.Faulty
		})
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

// marked sets the cells of each item in columns, and paints the wrong ones.
func marked[T any](p page, items []T, view func(T) (cells []string, wrong bool)) []string {
	rows, wrong := make([][]string, len(items)), make([]bool, len(items))
	for i, item := range items {
		rows[i], wrong[i] = view(item)
	}
	lines := columns(rows, nil)
	for i := range lines {
		if wrong[i] {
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

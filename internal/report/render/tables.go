package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// A table is facts that text, Markdown and HTML all show. Its cells are untrusted.
type table struct {
	Title   string
	Head    []string
	Numeric []bool // by column
	Rows    [][]string

	briefRows int // in a terminal, if not the usual number
}

// newTable takes the names of the columns, with "#" before those that hold numbers.
func newTable(title string, columns ...string) *table {
	t := &table{Title: title}
	for _, column := range columns {
		name, numeric := strings.CutPrefix(column, "#")
		t.Head, t.Numeric = append(t.Head, name), append(t.Numeric, numeric)
	}
	return t
}

// add drops the cells for which there is no column.
func (t *table) add(cells ...string) { t.Rows = append(t.Rows, cells[:len(t.Head)]) }

// tables gives the facts of a report that are not findings. Unless full, those are the costs, what was examined of each file, and the marks.
func tables(r *report.Report, full bool) []*table {
	all := costTables(r, full)
	if full {
		all = append(all, subjectTable(r.Subjects), itemTable(r.Subjects))
	}
	if r.Scan != nil {
		all = append(all, fileTable(r.Files, full))
		if full {
			all = append(all, each(breakdowns(r.Scan), breakdown.table)...)
		}
		all = append(all, markTable(r.Marks))
	}
	if full {
		all = append(all, oracleTable(r.Oracles))
	}
	return slices.DeleteFunc(all, func(t *table) bool { return len(t.Rows) == 0 })
}

func subjectTable(subjects []report.Subject) *table {
	var ops, judged []string
	for _, s := range subjects {
		for _, c := range s.Coverage {
			if ops = append(ops, c.Op); c.Judged() > 0 {
				judged = append(judged, c.Op)
			}
		}
	}
	slices.SortFunc(ops, report.CompareOps)
	ops = slices.Compact(ops)
	ops = ops[:min(len(ops), 16)] // only a forged report has more
	t := newTable("Requests passed", slices.Concat([]string{"encoder", "#mode"}, each(ops, func(op string) string { return "#" + op }), []string{"style", "NaCl"})...)
	if slices.Equal(slices.Compact(judged), []string{report.Decode}) { // the operations that a decoder skips would be most of the table
		t, ops = newTable(t.Title, "subject", "#mode", "#"+report.Decode), []string{report.Decode}
	}
	for _, s := range subjects {
		row := make([]string, 2+len(ops))
		row[0], row[1] = joinSome(" ", s.Name, s.Version), fmt.Sprint(s.Mode)
		for i, op := range ops {
			row[2+i] = "-"
			if at := slices.IndexFunc(s.Coverage, func(c report.Coverage) bool { return c.Op == op }); at >= 0 {
				row[2+i] = coverageWords(s.Coverage[at])
			}
		}
		t.add(append(row, cmp.Or(strings.Join(s.Styles, ", "), "-"), naclWords(s))...)
	}
	return t
}

// itemTable sums the layouts of all the encoders and modes. JSON has each apart.
func itemTable(subjects []report.Subject) *table {
	var sum report.Report
	for _, s := range subjects {
		for _, c := range s.Coverage {
			sum.Join(&report.Report{Subjects: []report.Subject{{Coverage: c.Items}}})
		}
	}
	t := newTable("Layouts by item", "item", "#passed")
	for _, s := range sum.Subjects {
		for _, c := range s.Coverage {
			if c.Judged()+c.Skipped+c.Dropped > 0 {
				t.add(c.Op, coverageWords(c))
			}
		}
	}
	return t
}

func coverageWords(c report.Coverage) string {
	if c.Judged()+c.Dropped == 0 && c.Skipped > 0 {
		return "skipped"
	}
	rest := joinSome(", ", some(c.Failed, "failed"), some(c.Skipped, "skipped"), some(c.Dropped, "dropped"))
	if rest == "" {
		return number(c.Passed)
	}
	return number(c.Passed) + " (" + rest + ")"
}

func naclWords(s report.Subject) string {
	switch {
	case s.Paddings == 0 || s.Mode == oracle.Mode16:
		return "-"
	case s.NaClRefuses != "":
		return "refuses " + s.NaClRefuses
	}
	return "accepts"
}

func oracleTable(oracles []report.Oracle) *table {
	t := newTable("Oracles", "oracle", "#answers", "version")
	for _, o := range oracles {
		t.add(o.Title(), number(o.Judged), o.Version)
	}
	return t
}

func fileTable(files []report.ScannedFile, full bool) *table {
	t := newTable("Files", "file", "format", "#code bytes", "#examined", "#padding bytes", "#of examined", "style")
	if !full {
		t.Head, t.briefRows = t.Head[:4], 8
	}
	add := func(f report.ScannedFile) {
		t.add(f.Name, f.Format, number(f.Code), f.ExaminedShare(),
			number(f.Padding), percent(f.Padding, f.Examined), strings.Join(f.Styles, ", "))
	}
	if len(files) > 1 {
		total := report.Total(files)
		total.Name = "all " + plural(len(files), "file")
		add(total)
	}
	// The table may be cut short, so the most code comes first.
	for _, f := range slices.SortedStableFunc(slices.Values(files), func(a, b report.ScannedFile) int { return cmp.Compare(b.Code, a.Code) }) {
		add(f)
	}
	return t
}

func markTable(marks []report.Mark) *table {
	t := newTable("Marks", "mark", "form", "#tag", "place")
	for _, m := range marks {
		t.add(m.Kind, m.Form, fmt.Sprint(m.Tag), m.String())
	}
	return t
}

// A breakdown divides the padding of a scan in one way.
type breakdown struct {
	by     string
	shares []report.Share
	total  int64
}

func breakdowns(s *report.Scan) []breakdown {
	p := s.Padding
	return []breakdown{{"form", p.ByForm, p.Bytes}, {"length", p.ByLength, p.Bytes}, {"place", p.ByPlace, p.Bytes}}
}

func (b breakdown) table() *table {
	t := newTable("Padding by "+b.by, b.by, "#count", "#bytes", "#share")
	for _, share := range b.shares {
		t.add(share.Name, number(share.Count), number(share.Bytes), percent(share.Bytes, b.total))
	}
	return t
}

// totals gives the figures of a run that are in no table, or "".
func totals(r *report.Report) string {
	switch {
	case r.Scan != nil:
		text := plural(r.Instructions, "instruction") + ", " + plural(r.Padding.Bytes, "byte") + " of padding."
		if !r.PassedOver.IsZero() {
			text += " Passed over " + sizeOf(&r.PassedOver, "file") + " in folders and archives: only x86 objects are read there."
		}
		return text
	case isAboutOracles(r):
		return plural(*r.BoundaryDisagreements, "boundary disagreement") + " (cases on which the oracles differ in validity or length)."
	}
	return ""
}

package render

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed" // the page, its style and its script
	"encoding/base64"
	"html/template"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
)

// These shares, with at most ten tables, three plots, four charts and two lists, keep any page under 2 MB.
const (
	htmlFindings = 850_000
	htmlPictures = 300_000 // maps, and again splits
	htmlTable    = 35_000
	htmlPlot     = 15_000
	htmlList     = 30_000
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
	//go:embed filter.js
	pageScript string
)

// pageTemplate is no variable, since that would link html/template into every program that uses this package.
func pageTemplate() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"plain": short, "brief": func(text string) string { return Plain(clip(text, 200)) },
		"lines":   func(text string) string { return strings.Join(plainLines(clip(text, 2*longestField)), "\n") },
		"howMany": howMany, "request": request, "knownAs": knownAs, "place": (*report.Place).String,
		"ruleDoc": ruleDoc, "mode": modeName, "number": number[int64], "capital": capital, "lower": strings.ToLower,
		"diagram": diagramOf, "listing": listingOf,
		"claim": func(f *report.Finding) string { return strings.TrimPrefix(f.Message, f.Subject+" ") },
	}).Parse(pageSource))
}

// A part is a list that has been cut to its share of the page.
type part struct {
	HTML    template.HTML // from the page's own templates
	LeftOut string
}

// A card is a finding on the page. Only the first few start open, so that the list can be taken in.
type card struct {
	entry
	Open bool
}

const openCards = 2

type tableView struct {
	*table
	Body part
}

// A rowView is the cells of a row, and which of them hold numbers.
type rowView struct {
	Cells   []string
	Numeric []bool
}

type htmlPage struct {
	Verdict              verdict
	Job, Totals, Version string
	Statuses             []string
	Problems, Remarks    part
	Findings             part
	Maps, Splits         part
	Plots                []plot
	Charts               []chart
	Tables               []tableView

	Style      template.CSS
	Script     template.JS
	ScriptHash string

	templates *template.Template
	err       error // the first of any template
}

func writeHTML(w *bufio.Writer, r *report.Report, options Options) error {
	hash := sha256.Sum256([]byte(pageScript))
	p := &htmlPage{
		Verdict: verdictOf(r), Job: r.Job, Totals: totals(r), Version: options.Version,
		templates: pageTemplate(),
		Style:     template.CSS(pageStyle), Script: template.JS(pageScript), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	var cards []card
	for i, e := range entries(r) {
		if cards = append(cards, card{e, e.Status == "fail" && i < openCards}); !slices.Contains(p.Statuses, e.Status) {
			p.Statuses = append(p.Statuses, e.Status)
		}
	}
	p.Problems = fitPart(p, "item", "error", htmlList, problems(r))
	p.Remarks = fitPart(p, "item", "remark", htmlList, remarks(r))
	p.Findings = fitPart(p, "finding", "finding", htmlFindings, cards)
	p.Maps = fitPart(p, "map", "map", htmlPictures, each(r.Maps, mapPictureOf))
	withSplits := slices.DeleteFunc(slices.Clone(r.Subjects), func(s report.Subject) bool { return len(s.Splits) == 0 })
	p.Splits = fitPart(p, "splits", "picture", htmlPictures, each(withSplits, splitPictureOf))
	if r.Scan != nil && r.Padding.Bytes > 0 {
		p.Plots = each(breakdowns(r.Scan), func(b breakdown) plot { return plot{b.by, fitPart(p, "bar", "bar", htmlPlot, b.bars())} })
	}
	p.Charts = costCharts(r)
	for _, t := range tables(r, true) {
		rows := each(t.Rows, func(cells []string) rowView { return rowView{cells, t.Numeric} })
		p.Tables = append(p.Tables, tableView{t, fitPart(p, "row", "row", htmlTable, rows)})
	}
	if p.err != nil {
		return p.err
	}
	return p.templates.Execute(w, p)
}

// fitPart runs the named template on each item that fits.
func fitPart[T any](p *htmlPage, name, noun string, limit int, items []T) part {
	text, omitted := fit(items, limit, noun, func(item T) string {
		var out strings.Builder
		p.err = cmp.Or(p.err, p.templates.ExecuteTemplate(&out, name, item))
		return out.String()
	})
	return part{template.HTML(text), omitted}
}

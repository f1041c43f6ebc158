package render

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
)

// GitHub takes 1 MiB of summary from a step. These shares, with at most ten
// tables and two lists, stay under it.
const (
	markdownFailing = 450 << 10
	markdownOthers  = 200 << 10
	markdownTable   = 30 << 10
	markdownList    = 30 << 10
	markdownFinding = 16 << 10
)

func writeMarkdown(w *bufio.Writer, r *report.Report, _ Options) error {
	v := verdictOf(r)
	fmt.Fprintf(w, "## nopdiff: %s\n\n%s.\n\n", v.Word, inline(capital(v.Detail)))
	if line := joinSome(" ", codeSpan(short(r.Job)), totals(r)); line != "" {
		fmt.Fprintf(w, "%s\n\n", line)
	}
	markdownPart(w, problems(r), markdownList, "error", func(line string) string { return "- **Error:** " + inline(line) + "\n" })

	all, failing := entries(r), r.Failing()
	markdownPart(w, all[:failing], markdownFailing, "failing finding", func(e entry) string {
		return fmt.Sprintf("### %s: %s (%s)\n\n%s\n", inline(who(e.Finding)), inline(e.Rule), howMany(e.Finding),
			fenced(clip(detailsText(e.Finding), markdownFinding)))
	})
	if others := all[failing:]; len(others) > 0 {
		fmt.Fprintf(w, "<details><summary>%s not failing the run</summary>\n\n", plural(len(others), "finding"))
		markdownPart(w, others, markdownOthers, "finding", func(e entry) string {
			return "- **" + e.Status + "** " + joinSome(": ", modeName(e.Mode), inline(oneLine(e.Finding))) + "\n"
		})
		fmt.Fprint(w, "</details>\n\n")
	}
	for _, t := range tables(r, true) {
		rule := each(t.Numeric, func(numeric bool) string { return map[bool]string{false: "---|", true: "--:|"}[numeric] })
		fmt.Fprintf(w, "### %s\n\n%s|%s\n", t.Title, markdownRow(t.Head), strings.Join(rule, ""))
		markdownPart(w, t.Rows, markdownTable, "row", markdownRow)
	}
	markdownPart(w, remarks(r), markdownList, "remark", func(line string) string { return "- " + inline(line) + "\n" })
	return nil
}

func markdownPart[T any](w *bufio.Writer, items []T, limit int, noun string, show func(T) string) {
	if len(items) == 0 {
		return
	}
	text, omitted := fit(items, limit, noun, show)
	fmt.Fprintf(w, "%s\n\n", strings.TrimRight(text, "\n"))
	if omitted != "" {
		fmt.Fprintf(w, "*%s*\n\n", omitted)
	}
}

func markdownRow(cells []string) string {
	cells = each(cells, func(cell string) string { return strings.ReplaceAll(inline(clip(cell, 300)), "|", `\|`) })
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// inert matches text in which GitHub finds no markup, link, mention or emoji.
var inert = regexp.MustCompile(`^(?:[A-Za-z0-9 ,;.%()+='/-]|: )*$`)

// inline makes untrusted text part of a line. Backslashes would not do: GitHub
// finds addresses and mentions after it has removed them.
func inline(text string) string {
	text = short(text)
	if inert.MatchString(text) && !strings.Contains(strings.ToLower(text), "www.") {
		return text
	}
	return codeSpan(text)
}

func codeSpan(text string) string {
	if text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func fenced(text string) string {
	fence := fenceFor(text, 3)
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence + "\n"
}

// fenceFor gives more backticks than text has in a row.
func fenceFor(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// capital is for our own phrases, which begin in ASCII.
func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

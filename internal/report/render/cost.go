package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// costTables gives the means and, for each mode, the cheapest padding of each
// length. Unless full, that is only the last mode and the lengths that say most.
func costTables(r *report.Report, full bool) []*table {
	if r.Timing == nil {
		return nil
	}
	means := newTable("Core cycles for one padding: the mean over its lengths, up to 63",
		"style", "#mode", "#warm", "#over best", "#cold", "#over best", "#spread")
	share := func(sign string, x float64) string { return fmt.Sprintf("%s%.0f%%", sign, 100*x) }
	for _, c := range r.Cost {
		means.add(abridge(c.Style, 28), fmt.Sprint(c.Mode), cycles(c.Cycles), share("+", c.OverBest),
			cycles(c.ColdCycles), share("+", c.ColdOverBest), share("", c.Spread))
	}
	all := []*table{means}
	for i, m := range timedModes(r) {
		if !full && i < len(timedModes(r))-1 {
			continue
		}
		t := newTable("The cheapest "+modeName(m.Mode)+" padding; pairs are warm/cold",
			"#bytes", "#one NOP", "warm: best", "#cycles", "cold: best", "#cycles", "#a jump")
		if !full {
			t.Title += "; --verbose has every length"
		}
		for k, warm := range m.Best[:min(len(m.Best), len(m.ColdBest))] {
			if n, cold := warm.Length, m.ColdBest[k]; full || n < 16 || n%16 == 15 {
				t.add(fmt.Sprint(n), warmAndCold(m.OneInstruction, n), abridge(warm.Split, 16), cycles(warm.Cycles),
					abridge(cold.Split, 16), cycles(cold.ColdCycles), warmAndCold(m.Jumps, n))
			}
		}
		all = append(all, t)
	}
	return all
}

// timedModes has a bound, since only a forged report has more.
func timedModes(r *report.Report) []report.Cheapest {
	return r.Timing.Modes[:min(len(r.Timing.Modes), 2)]
}

// abridge keeps a cell to its column.
func abridge(text string, width int) string {
	if utf8.RuneCountInString(text) <= width {
		return text
	}
	return fmt.Sprintf("%.*s...", width-3, text)
}

func cycles(x float64) string { return fmt.Sprintf("%.2f", x) }

func warmAndCold(list []report.Timed, length int) string {
	if at := slices.IndexFunc(list, func(t report.Timed) bool { return t.Length == length }); at >= 0 {
		return cycles(list[at].Cycles) + "/" + cycles(list[at].ColdCycles)
	}
	return "-"
}

// costWords is what the tables do not say, a line each.
func costWords(r *report.Report) []string {
	if r.Timing == nil {
		return nil
	}
	lines := []string{
		"Timed on " + r.Timing.CPU + ".", "Warm is in a small loop, and cold where the decoders do the work.",
		"Over best is against the best split, or a jump where that wins.",
	}
	from := func(length int) string {
		if length == 0 {
			return "past 256 bytes at best"
		}
		return "from " + plural(length, "byte")
	}
	for _, m := range r.Timing.Modes {
		lines = append(lines, fmt.Sprintf("%s: a jump wins %s warm, and %s cold.", modeName(m.Mode), from(m.JumpFrom), from(m.ColdJumpFrom)))
	}
	for _, c := range r.Cost {
		if c.Untimed != "" {
			lines = append(lines, fmt.Sprintf("%s, %s: only %s timed: %s.", c.Style, modeName(c.Mode), plural(len(c.Lengths), "length"), c.Untimed))
		}
	}
	if r.Timing.Noisy {
		lines = append(lines, "The machine is too noisy to tell: a spread is over 10%. Try again when idle.")
	}
	return lines
}

// The plot's area, and the number of colours in page.css.
const chartWidth, chartHeight, chartColours = 504, 260, 9

// A chart is cycles against length. Its scale is logarithmic, so that equal ratios look equal.
type chart struct {
	Title        string
	Curves       []curve
	Lefts, Below []tick
	LeftOut      string
}

type curve struct{ Name, Class, Points string }

type tick struct {
	At    int
	Label string
}

func costCharts(r *report.Report) (charts []chart) {
	if r.Timing == nil {
		return nil
	}
	for _, m := range timedModes(r) {
		charts = append(charts,
			chartOf(r.Cost, m.Mode, "warm", m.Best, m.Jumps, func(t report.Timed) float64 { return t.Cycles }),
			chartOf(r.Cost, m.Mode, "cold", m.ColdBest, m.Jumps, func(t report.Timed) float64 { return t.ColdCycles }))
	}
	return charts
}

func chartOf(costs []report.Cost, mode oracle.Mode, regime string, best, jumps []report.Timed, cycles func(report.Timed) float64) chart {
	c := chart{Title: modeName(mode) + ", " + regime}
	costs = slices.DeleteFunc(slices.Clone(costs), func(c report.Cost) bool { return c.Mode != mode })
	if len(costs) > chartColours {
		costs, c.LeftOut = costs[:chartColours], leftOut(len(costs)-chartColours, "curve")
	}
	var series [][]report.Timed
	for i, cost := range costs {
		c.Curves, series = append(c.Curves, curve{Name: cost.Style, Class: fmt.Sprint("c", i)}), append(series, cost.Lengths)
	}
	c.Curves = append(c.Curves, curve{Name: "best split", Class: "best"}, curve{Name: "a jump", Class: "over"})
	series = append(series, best, jumps)

	octave := func(t report.Timed) float64 { return math.Log2(min(max(cycles(t), 1./64), 1024)) }
	low, high := 0., 1.
	for _, t := range slices.Concat(series...) {
		low, high = min(low, math.Floor(octave(t))), max(high, math.Ceil(octave(t)))
	}
	x := func(length int) int { return length * chartWidth / 63 }
	y := func(octave float64) int { return int(chartHeight * (high - octave) / (high - low)) }
	for i, timings := range series {
		var points strings.Builder
		for _, t := range timings[:min(len(timings), 63)] {
			fmt.Fprintf(&points, "%d,%d ", x(t.Length), y(octave(t)))
		}
		c.Curves[i].Points = points.String()
	}
	for o := low; o <= high; o++ {
		c.Lefts = append(c.Lefts, tick{y(o), fmt.Sprint(math.Exp2(o))})
	}
	for _, length := range []int{1, 8, 16, 24, 32, 40, 48, 56, 63} {
		c.Below = append(c.Below, tick{x(length), fmt.Sprint(length)})
	}
	return c
}

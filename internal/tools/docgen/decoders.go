package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
)

// decodersPage sweeps and fuzzes each decoder on its own, with the CPU as judge.
func decodersPage() string {
	const capstone5 = "capstone=.tools/newest/lib/libcapstone.so.5"
	var text strings.Builder
	for _, decoder := range []string{"x86asm", "capstone", capstone5, "zydis", "llvm", "objdump", "ndisasm"} {
		flags := []string{"--mode", "16,32,64", "--oracles", "cpu," + decoder}
		sweep := diffrun(append(flags, "sweep")...)
		fuzz := diffrun(append(flags, "fuzz", "--cases", "3000000")...)
		if text.Len() == 0 {
			fmt.Fprintf(&text, "The sweep has %d candidates. The CPU was %s.\n", sweep.Cases, sweep.Oracles[0].Version)
		}
		used := sweep.Oracles[1]
		fmt.Fprintf(&text, "\n### %s %s\n\n", used.Name, used.Version)
		writeDivergences(&text, used, sweep.Findings, fuzz.Findings)
	}
	return text.String()
}

func writeDivergences(text *strings.Builder, decoder report.Oracle, swept, fuzzed []report.Finding) {
	type row struct {
		report.Finding
		modes []string
	}
	var rows []*row
	for i, f := range slices.Concat(swept, fuzzed) {
		f.Message, _, _ = strings.Cut(strings.TrimPrefix(f.Message, decoder.String()+" "), ";")
		if i >= len(swept) {
			f.Count = 0
		}
		at := slices.IndexFunc(rows, func(r *row) bool { return r.Message == f.Message })
		if at < 0 {
			rows = append(rows, &row{f, []string{fmt.Sprint(f.Mode)}})
			continue
		}
		r := rows[at]
		r.Count += f.Count
		r.modes = append(r.modes, fmt.Sprint(f.Mode))
	}
	if rows == nil {
		text.WriteString("None.\n")
		return
	}
	text.WriteString("| divergence | witness (mode) | modes | in the sweep | why |\n|---|---|---|--:|---|\n")
	slices.SortFunc(rows, func(a, b *row) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Message, b.Message)) })
	for _, r := range rows {
		slices.Sort(r.modes)
		for _, d := range known.BuiltIn().Divergences {
			if d.ID == r.KnownAs { // its own witness is more telling than the least
				r.Bytes, r.Mode = d.Witness, d.Mode
			}
		}
		fmt.Fprintf(text, "| %s | `%s` (%d) | %s | %d | %s |\n",
			r.Message, r.Bytes, r.Mode, strings.Join(slices.Compact(r.modes), " "), r.Count, cmp.Or(r.Reason, "Not in the known list."))
	}
}

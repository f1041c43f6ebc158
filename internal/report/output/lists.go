package output

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// ListOracles writes the oracles that were found, and how to install the rest.
func ListOracles(out io.Writer, found []report.Oracle, missing []report.Missing, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(map[string]any{"oracles": found, "missing": append([]report.Missing{}, missing...)})
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, o := range found {
		fmt.Fprintf(table, "%s\t%s\n", o.Name, render.Plain(o.Version))
	}
	for _, m := range missing {
		fmt.Fprintf(table, "%s\tnot found: %s\n", m.Name, render.Plain(m.Reason))
		if m.Install != "" {
			fmt.Fprintf(table, "\tto install it: %s\n", m.Install)
		}
	}
	return table.Flush()
}

// ListRules writes what each rule means.
func ListRules(out io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(map[string]any{"rules": rules.All})
	}
	text := bufio.NewWriter(out)
	for _, rule := range rules.All {
		fmt.Fprintf(text, "%s\n    %s\n", rule.Name, rule.Doc)
	}
	return text.Flush()
}

package main

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
)

func oraclesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "oracles",
		Short:   "List the oracles that were found, and how to install the rest",
		Example: "  diffrun oracles\n  diffrun oracles --oracles capstone=/opt/lib/libcapstone.so.5",
		Args:    cobra.NoArgs,
	}
	var oracles oracleFlags
	oracles.addFlags(cmd)
	format := addListFormatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		panel, err := oracles.panel(0)
		if err != nil {
			return err
		}
		defer oracles.Close()
		r := report.Report{Oracles: panel.Oracles(), Missing: oracles.Missing()}
		if *format == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"oracles": r.Oracles, "missing": append([]report.Missing{}, r.Missing...)})
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		for _, o := range r.Oracles {
			fmt.Fprintf(table, "%s\t%s\n", o.Name, render.Plain(o.Version))
		}
		for _, m := range r.Missing {
			fmt.Fprintf(table, "%s\tnot found: %s\n", m.Name, render.Plain(m.Reason))
			if m.Install != "" {
				fmt.Fprintf(table, "\tto install it: %s\n", m.Install)
			}
		}
		return table.Flush()
	}
	return withOutFlag(cmd)
}

package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/report/output"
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
	return prints(cmd, func(out io.Writer, _ []string) error {
		panel, err := oracles.panel(0)
		if err != nil {
			return err
		}
		defer oracles.Close()
		return output.ListOracles(out, panel.Oracles(), oracles.Missing(), *format == "json")
	})
}

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rules",
		Short:   "Say what each rule means",
		Example: "  diffrun rules\n  diffrun rules --format json",
		Args:    cobra.NoArgs,
	}
	format := addListFormatFlag(cmd)
	return prints(cmd, func(out io.Writer, _ []string) error { return output.ListRules(out, *format == "json") })
}

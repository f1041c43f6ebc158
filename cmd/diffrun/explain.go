package main

import (
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/explain"
	"github.com/nopdiff/nopdiff/internal/run"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain HEX...",
		Short: "Split bytes into instructions, with the class and each oracle's answer",
		Long: `Explain takes each argument as one input; arguments that are all single bytes
are one input together. With -, each line of standard input is one. Hex may be
written as in C, Go or an assembler, or pasted from objdump.`,
		Example: `  diffrun explain f0 0f 1f 00
  diffrun explain --mode 32 8d7600 '\x0f\x1f\x00'
  diffrun explain - --format json < paddings.txt`,
		Args: cobra.MinimumNArgs(1),
	}
	var oracles oracleFlags
	var options explain.Options
	oracles.addFlags(cmd)
	addModeFlag(cmd, &options.Mode)
	format := addListFormatFlag(cmd)
	cmd.Flags().BoolVarP(&options.Words, "verbose", "v", false, "for standard input too, ask objdump and ndisasm, and show each decoder's text (slow)")

	return prints(cmd, func(out io.Writer, args []string) error {
		options.JSON, options.Words = *format == "json", options.Words || !slices.Contains(args, "-")
		oracles.Bulk, oracles.KnownFile = !options.Words, "none"
		defer oracles.Close()
		engine := &run.Engine{Jobs: runtime.GOMAXPROCS(0), NewPanel: oracles.panel}
		if options.Words { // which waits on other programs, and is for a few inputs
			engine.Jobs = 1
		}
		return explain.Run(cmd.Context(), engine, out, args, options)
	})
}

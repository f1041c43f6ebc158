package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

func serveCommand() *cobra.Command {
	var style encoder.Style
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Speak the target protocol with the reference encoder",
		Long: `Serve reads requests from standard input and writes a reply to each, as a target
of check does (docs/protocol.md). It skips the modes in which the style is wrong.`,
		Example: `  echo '1 nop 64 11' | diffrun serve --style llvm15
  diffrun check --exec 'diffrun serve'`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return layout.Serve(os.Stdin, os.Stdout, reference.New(style).Answer)
		},
	}
	addStyleFlag(cmd, &style)
	return cmd
}

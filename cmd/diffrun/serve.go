package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

func serveCommand() *cobra.Command {
	var style encoder.Style
	var jcc builder.JCCPadding
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Speak the target protocol with the reference encoder",
		Long: `Serve reads requests from standard input and writes a reply to each, as a target
of check does (docs/protocol.md). It skips the modes in which the style is wrong,
and layouts that do not fit, such as a patch site longer than its longest NOP.
The model answers decode.`,
		Example: `  echo '1 nop 64 11' | diffrun serve --style llvm15
  diffrun check --exec 'diffrun serve'`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			encode := reference.WithJCC(style, jcc).Answer
			return layout.Serve(os.Stdin, os.Stdout, func(r layout.Request) layout.Reply {
				if r.Op == layout.Decode {
					return reference.Decode([]byte(r.Code), r.Mode)
				}
				return encode(r)
			})
		},
	}
	addStyleFlag(cmd, &style)
	addJCCPaddingFlag(cmd, &jcc)
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/hextext"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

func emitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "emit OPERATION [OPERAND...]",
		Short: "Print the reference encoder's bytes",
		Long: `Emit prints the reference's bytes for one operation. Numbers are decimal, or hex after 0x.

  nop N                    N bytes of padding
  align BOUNDARY POS       padding from POS to a multiple of BOUNDARY, or to the end of a bundle
  trap BOUNDARY POS        the same in HLT
  bundle SIZE POS LEN      padding after which LEN bytes lie inside one bundle
  bundle-end SIZE POS LEN  padding after which LEN bytes end on a bundle boundary
  jcc POS LEN              padding after which a jump neither crosses nor ends on 32 bytes
  iaca-start, iaca-end     an IACA mark
  ssc TAG                  an SSC mark
  layout BASE ITEM...      code at address BASE, from the items of docs/protocol.md`,
		Example: `  diffrun emit nop 11
  diffrun emit align 16 0x401003 --style intel --format c
  diffrun emit iaca-start --form msvc --format nasm
  diffrun emit layout 0x1000 jne:0 op:fc align:8 label:0 op:c3`,
		Args: cobra.MinimumNArgs(1),
	}
	var mode oracle.Mode
	var style encoder.Style
	var form encoder.MarkForm
	var jcc builder.JCCPadding
	var format string
	formats := append([]string{"raw"}, hextext.Syntaxes...)
	addModeFlag(cmd, &mode)
	addStyleFlag(cmd, &style)
	addJCCPaddingFlag(cmd, &jcc)
	addFlag(cmd, &form, "form", "name", "ud2", "of an IACA mark: ud2, plain or msvc", encoder.ParseMarkForm, "ud2", "plain", "msvc")
	addFlag(cmd, &format, "format", "name", "hex", strings.Join(formats, ", "), oneOf(formats...), formats...)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" && strings.Trim(unknown.GetSpecifiedShortnames(), "0123456789") == "" {
			return fmt.Errorf("-%s: a length or position cannot be negative", unknown.GetSpecifiedShortnames())
		}
		return cmd.Parent().FlagErrorFunc()(cmd, err)
	})

	return prints(cmd, func(out io.Writer, args []string) error {
		code, err := reference.Emit(args, mode, style, form, jcc)
		if err != nil {
			return fmt.Errorf("emit %s: %w", strings.Join(args, " "), err)
		}
		text := string(code)
		if format != "raw" {
			if text, err = hextext.Format(code, format); err != nil {
				return err
			}
		}
		_, err = io.WriteString(out, text)
		return err
	})
}

func addStyleFlag(cmd *cobra.Command, style *encoder.Style) {
	addFlag(cmd, style, "style", "name", "", strings.Join(styleNames(), ", ")+" (default v8; single in 16-bit mode)",
		encoder.ParseStyle, styleNames()...)
}

func addJCCPaddingFlag(cmd *cobra.Command, jcc *builder.JCCPadding) {
	ways := []string{builder.JCCOff: "off", builder.JCCNops: "nops", builder.JCCPrefixes: "prefixes"}
	addFlag(cmd, jcc, "jcc", "way", "off", "pad every layout for the JCC erratum: "+strings.Join(ways, ", "), func(text string) (builder.JCCPadding, error) {
		way, err := oneOf(ways...)(text)
		return builder.JCCPadding(max(0, slices.Index(ways, way))), err
	}, ways...)
}

func styleNames() []string {
	var names []string
	for _, style := range encoder.Styles() {
		names = append(names, style.String())
	}
	return names
}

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

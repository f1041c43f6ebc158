package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/explain"
	"github.com/nopdiff/nopdiff/internal/hextext"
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
	var judges judges
	var options explain.Options
	judges.addFlags(cmd)
	addModeFlag(cmd, &options.Mode)
	format := addListFormatFlag(cmd)
	cmd.Flags().BoolVarP(&options.Words, "verbose", "v", false, "for standard input too, ask objdump and show each decoder's text (slow)")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		options.JSON, options.Words = *format == "json", options.Words || !slices.Contains(args, "-")
		judges.bulk, judges.knownFile = !options.Words, "none"
		panel, err := judges.panel(0)
		if err != nil {
			return err
		}
		defer judges.close()
		out := explain.NewWriter(cmd.OutOrStdout(), panel, options)
		for _, arg := range joinSingleBytes(args) {
			if arg == "-" {
				err = explainLines(out, os.Stdin)
			} else {
				err = explainArgument(out, arg)
			}
			if err != nil {
				break
			}
		}
		return errors.Join(err, out.Flush())
	}
	return withOutFlag(cmd)
}

// joinSingleBytes makes one input of bytes that were typed without quotes. An address
// that was pasted before them is kept with them, for the reader to refuse.
func joinSingleBytes(args []string) []string {
	joined := strings.Join(args, " ")
	if regexp.MustCompile(`(?i)^((00[0-9a-f]{4,}|[0-9]{6,}|[0-9a-f]+:) )?(([0-9a-f]{2}|0x[0-9a-f]{1,2}),? )+$`).MatchString(joined + " ") {
		return []string{joined}
	}
	return args
}

func explainArgument(out *explain.Writer, arg string) error {
	code, err := hextext.ReadAll(strings.NewReader(arg), int(out.Mode))
	if err == nil && len(code) == 0 {
		err = errors.New("there are no bytes")
	}
	if err != nil {
		return fmt.Errorf("argument %.60q: %w", arg, err)
	}
	return out.Add(code)
}

func explainLines(out *explain.Writer, in io.Reader) error {
	reader := hextext.NewReader(in)
	text, code := make([]byte, 1<<16), []byte(nil)
	for inputs := 0; ; {
		chunk, err := reader.Next(text)
		if errors.Is(err, io.EOF) && inputs > 0 {
			return nil
		} else if errors.Is(err, io.EOF) {
			return errors.New("standard input has no bytes")
		} else if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		code = code[:0]
		for len(chunk.Text) > 0 {
			start := len(code)
			if code, err = chunk.Cut(code, int(out.Mode)); err != nil {
				return fmt.Errorf("standard input: %w", err)
			}
			if err := out.Add(code[start:]); err != nil {
				return err
			}
			inputs += min(len(code)-start, 1)
		}
		if err := out.Flush(); err != nil { // so that a person who types a line gets an answer
			return err
		}
	}
}

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/vectors"
	"github.com/nopdiff/nopdiff/internal/vectors/export"
	"github.com/nopdiff/nopdiff/oracle"
)

func corpusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "corpus",
		Short: "Replay, grow and export the regression vectors",
		Long: `The corpus is test vectors for x86 padding, in plain JSON (docs/corpus.md).
One corpus is built in. --corpus names a folder that holds your own.`,
		Example: `  diffrun corpus replay --exec ./my-encoder
  diffrun corpus add report.json --corpus testdata/nopdiff
  diffrun corpus export --format c --out vectors.h`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("corpus needs a command: see '%s --help'", cmd.CommandPath())
		},
	}
	cmd.AddCommand(corpusReplayCommand(), corpusAddCommand(), corpusMinimizeCommand(), corpusExportCommand(), corpusListCommand())
	return cmd
}

func addSelectionFlags(cmd *cobra.Command, s *vectors.Selection) {
	var kinds []string
	for _, kind := range corpus.Kinds() {
		kinds = append(kinds, string(kind))
	}
	addCorpusFlag(cmd, &s.Dir, "a `folder` of your own vectors, to join the built-in ones")
	cmd.Flags().BoolVar(&s.Own, "own", false, "only the vectors of --corpus")
	cmd.Flags().BoolVar(&s.RegressionsOnly, "regressions", false, "only what something once got wrong")
	cmd.Flags().StringSliceVar(&s.Names, "name", nil, "only these vectors; a `name` may be the first parts of one, as style/v8")
	cmd.Flags().StringSliceVar(&s.Rules, "rule", nil, "only wrong replies that break these `rules`")
	addFlag(cmd, &s.Kinds, "kind", "kinds", "", "only these of "+strings.Join(kinds, ", "), listOf(oneOf(kinds...)), kinds...)
	addFlag(cmd, &s.Modes, "mode", "bits", "", "only these of 16, 32 and 64", listOf(oracle.ParseMode), "16", "32", "64")
}

func addCorpusFlag(cmd *cobra.Command, dir *string, usage string) {
	cmd.Flags().StringVar(dir, "corpus", "", usage)
	cobra.CheckErr(cmd.MarkFlagDirname("corpus"))
}

func corpusListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List vectors",
		Long:  "List gives a line to each vector. With --format json it writes a file of vectors, with every field.",
		Example: `  diffrun corpus list --kind fault
  diffrun corpus list --name style/v8 --mode 64 --format json > v8.json`,
		Args: cobra.NoArgs,
	}
	var chosen vectors.Selection
	addSelectionFlags(cmd, &chosen)
	format := addListFormatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		vectors, err := chosen.Vectors()
		if err != nil {
			return err
		}
		if *format == "json" {
			data, err := (&corpus.File{Vectors: vectors}).Marshal()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(data)
			}
			return err
		}
		return listVectors(cmd.OutOrStdout(), "", vectors)
	}
	return withOutFlag(cmd)
}

func corpusExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write vectors as fuzz seeds, hex lines, a C header or lit tests",
		Long: `Export writes the vectors for another tool. The formats are:

  hex        a line for each encoding of one --mode (default 64), as diff reads
  c          a header with every vector in an array
  go         a folder of Go fuzz seeds, laid out as testdata/fuzz
  libfuzzer  a folder of NAME_seed_corpus.zip files
  lit        a folder of lit and FileCheck tests for llvm-mc`,
		Example: `  diffrun corpus export --format hex --mode 32 | diffrun diff - --mode 32
  diffrun corpus export --format c --kind style --out vectors.h
  diffrun corpus export --format lit --out nopdiff-lit`,
		Args: cobra.NoArgs,
	}
	var chosen vectors.Selection
	var format string
	addSelectionFlags(cmd, &chosen)
	addFlag(cmd, &format, "format", "name", "hex", "hex, c, go, libfuzzer or lit", oneOf(export.Formats...), export.Formats...)
	out := cmd.Flags().StringP("out", "o", "-", "the file or folder to write, at this `path`")
	cmd.RunE = func(*cobra.Command, []string) error {
		switch {
		case format == "hex" && len(chosen.Modes) > 1:
			return errors.New("a line of hex does not say its mode: give one --mode")
		case format == "hex" && chosen.Modes == nil:
			chosen.Modes = []oracle.Mode{oracle.Mode64}
		}
		vectors, err := chosen.Vectors()
		if err != nil {
			return err
		}
		return export.Write(*out, vectors, format)
	}
	return cmd
}

func listVectors(out io.Writer, verb string, vectors []corpus.Vector) error {
	buffered := bufio.NewWriter(out)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for i := range vectors {
		fmt.Fprintf(table, "%s%s\t%s\n", verb, vectors[i].Name, render.Plain(vectors[i].Summary()))
	}
	return cmp.Or(table.Flush(), buffered.Flush())
}

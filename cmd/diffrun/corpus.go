package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report/output"
	"github.com/nopdiff/nopdiff/internal/vectors"
	"github.com/nopdiff/nopdiff/internal/vectors/curate"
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
	return prints(cmd, func(out io.Writer, _ []string) error {
		selected, err := chosen.Vectors()
		if err != nil {
			return err
		}
		return vectors.List(out, selected, *format == "json")
	})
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

var errNoCorpus = errors.New("name the folder of your vectors with --corpus: the built-in ones cannot change")

func corpusAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add FILE|HEX...",
		Short: "Make vectors of a report's findings, of hex, or of a Go fuzz crasher",
		Long: `Add writes vectors to added.json in the folder that --corpus names. A FILE is a
JSON report, a Go fuzz crasher, lines of hex, a folder of these, or - for
standard input. Findings and crashers become regressions, and a crasher is
shrunk first. Each HEX is one instruction, but single bytes are joined.
Adding the same thing again changes nothing.`,
		Example: `  diffrun corpus add report.json --corpus testdata/nopdiff
  diffrun corpus add 41 66 90 --why 'a stale REX is ignored' --corpus testdata/nopdiff
  diffrun corpus add fuzz/testdata/fuzz --corpus corpus/vectors`,
	}
	var oracles oracleFlags
	var intake curate.Intake
	var dir, why string
	var texts []string
	oracles.addFlags(cmd)
	addModeFlag(cmd, &intake.Mode)
	addCorpusFlag(cmd, &dir, "the `folder` to add to; it is made if need be")
	cmd.Flags().BoolVar(&intake.AllFindings, "all", false, "take a report's known and advisory findings too")
	cmd.Flags().StringVar(&why, "why", "", "the `reason` to record")
	cmd.Flags().StringArrayVar(&texts, "request", nil, "add this `request`, such as 'nop 64 37'; may be repeated")
	regression := cmd.Flags().Bool("regression", false, "make hex and requests regressions, which minimize never drops")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args)+len(texts) == 0 {
			return errors.New("name a report, a Go fuzz crasher or hex to add, or give a --request")
		} else if dir == "" {
			return errNoCorpus
		}
		requests, err := parseRequests(texts, nil)
		if err != nil {
			return err
		}
		defer oracles.Close()
		intake.NewPanel = func() (*panel.Panel, error) { return oracles.panel(0) }
		if err := intake.Take(cmd.Context(), requests, args); err != nil {
			return err
		}
		for _, note := range intake.Notes {
			output.Complain(note)
		}
		added, err := intake.AddTo(dir, why, *regression)
		if err != nil {
			return err
		}
		return vectors.Summarize(os.Stdout, "added ", added, fmt.Sprintf("%d added, %d already there\n", len(added), len(intake.Drafts)-len(added)))
	}
	return cmd
}

func corpusMinimizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "minimize",
		Short: "Drop the vectors that add no behaviour, but never a regression",
		Long: `Minimize drops a vector of the --corpus folder if another there has the same
expected result, the same kinds of instruction, and the same answer from each oracle.`,
		Example: "  diffrun corpus minimize --corpus testdata/nopdiff --dry-run",
		Args:    cobra.NoArgs,
	}
	var oracles oracleFlags
	var dir string
	oracles.addFlags(cmd)
	addCorpusFlag(cmd, &dir, "the `folder` to minimize")
	dryRun := cmd.Flags().BoolP("dry-run", "n", false, "only say what would be dropped")
	cmd.RunE = func(*cobra.Command, []string) error {
		if dir == "" {
			return errNoCorpus
		}
		defer oracles.Close()
		panel, err := oracles.panel(0)
		if err != nil {
			return err
		}
		dropped, kept, err := curate.Minimize(dir, panel, *dryRun)
		if err != nil {
			return err
		} else if *dryRun {
			return vectors.Summarize(os.Stdout, "would drop ", dropped, fmt.Sprintf("%d to drop, %d to keep\n", len(dropped), kept))
		}
		return vectors.Summarize(os.Stdout, "dropped ", dropped, fmt.Sprintf("%d dropped, %d kept\n", len(dropped), kept))
	}
	return cmd
}

package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report/output"
	"github.com/nopdiff/nopdiff/internal/vectors/curate"
)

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
	var requests []string
	oracles.addFlags(cmd)
	addModeFlag(cmd, &intake.Mode)
	addCorpusFlag(cmd, &dir, "the `folder` to add to; it is made if need be")
	cmd.Flags().BoolVar(&intake.AllFindings, "all", false, "take a report's known and advisory findings too")
	cmd.Flags().StringVar(&why, "why", "", "the `reason` to record")
	cmd.Flags().StringArrayVar(&requests, "request", nil, "add this `request`, such as 'nop 64 37'; may be repeated")
	regression := cmd.Flags().Bool("regression", false, "make hex and requests regressions, which minimize never drops")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args)+len(requests) == 0 {
			return errors.New("name a report, a Go fuzz crasher or hex to add, or give a --request")
		} else if dir == "" {
			return errNoCorpus
		}
		for _, text := range requests {
			request, err := layout.ParseRequest(text)
			if err != nil {
				return fmt.Errorf("--request %q: %w", text, err)
			}
			intake.Drafts = append(intake.Drafts, curate.Request(request, "added as a request"))
		}
		defer oracles.Close()
		intake.NewPanel = func() (*panel.Panel, error) { return oracles.panel(0) }
		if err := intake.Take(cmd.Context(), args); err != nil {
			return err
		}
		for _, note := range intake.Notes {
			output.Complain(note)
		}
		added, err := intake.AddTo(dir, why, *regression)
		if err != nil {
			return err
		}
		return summarize("added ", added, "%d added, %d already there\n", len(intake.Drafts))
	}
	return cmd
}

func summarize(verb string, vectors []corpus.Vector, format string, total int) error {
	if err := listVectors(os.Stdout, verb, vectors); err != nil {
		return err
	}
	_, err := fmt.Printf(format, len(vectors), total-len(vectors))
	return err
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
		dropped, total, err := curate.Minimize(dir, panel, *dryRun)
		if err != nil {
			return err
		} else if *dryRun {
			return summarize("would drop ", dropped, "%d to drop, %d to keep\n", total)
		}
		return summarize("dropped ", dropped, "%d dropped, %d kept\n", total)
	}
	return cmd
}

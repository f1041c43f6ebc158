package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by `make dist`.
var release string

func version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(release, info.Main.Version)
}

func rootCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diffrun",
		Short: "Fuzz and differentially test x86 padding",
		Long: `diffrun judges x86 padding (NOPs, alignment, bundles and IACA marks) with
independent decoders and the real CPU. With no command it checks the reference
encoder and replays the corpus, on every oracle that it finds.

Exit status: 0 nothing new, 1 findings, 2 could not do the job.`,
		Example: `  diffrun check --exec './my-encoder'    a verdict on your encoder
  diffrun check gas --flags=-mtune=i686  on an assembler
  diffrun explain f0 0f 1f 00            what some bytes are, and who gets them wrong
  diffrun scan ./a.out                   the padding in a binary`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,

		PersistentPreRunE: refuseOverwrite,
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'.", err, cmd.CommandPath()) //nolint:staticcheck,revive // two lines for a person
	})
	flags := &targetFlags{job: newJob(cmd).withModes()}
	flags.runs(flags.selfCheck)
	cmd.AddCommand(
		checkCommand(),
		explainCommand(),
		diffCommand(),
		sweepCommand(),
		fuzzCommand(),
		corpusCommand(),
		scanCommand(),
		costCommand(),
		mergeCommand(),
		emitCommand(),
		programCommand(),
		serveCommand(),
		oraclesCommand(),
		rulesCommand(),
	)
	return cmd
}

// Diffrun checks x86 padding: the encoders that write it, the decoders that
// read it, and the binaries that hold it. Run "diffrun help" for its commands.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/report/output"
)

// An exitCode ends a command whose report has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func main() {
	registry.ServeIfWorker()
	err := rootCommand().Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		output.Complain(err.Error())
		os.Exit(2)
	}
}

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
	job := newJob(cmd).withModes()
	job.runs(job.selfCheck)
	cobra.EnableCommandSorting = false
	addGroup(cmd, "Write padding, and test the encoders that write it:", emitCommand(), checkCommand(), fuzzCommand(), corpusCommand())
	addGroup(cmd, "Look at code:", explainCommand(), scanCommand(), costCommand())
	addGroup(cmd, "Compare decoders and emulators:", diffCommand(), sweepCommand(), programCommand())
	addGroup(cmd, "Reports and tools:", mergeCommand(), serveCommand(), oraclesCommand(), rulesCommand())
	return cmd
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/targets"
	"github.com/nopdiff/nopdiff/internal/safefile"
	"github.com/nopdiff/nopdiff/internal/subject/emulator"
	"github.com/nopdiff/nopdiff/oracle"
)

// addCommandFlags adds the flags for a user's own program.
func (t *targetFlags) addCommandFlags() {
	t.cmd.Flags().StringArrayVar(&t.commands, "exec", nil, "a shell `command` that speaks the protocol; may be repeated")
	t.cmd.Flags().StringVar(&t.label, "label", "", "the `name` of the one --exec or --emulator in reports and baselines (default: its command)")
	addFlag(t.cmd, &t.timeout, "timeout", "duration", "", "how long a target may be silent (default 10s)", parseDuration)
}

func (j *job) addEmulatorFlag() {
	j.cmd.Flags().StringArrayVar(&j.emulators, "emulator", nil, "a shell `command` that runs the Linux program whose path follows it; may be repeated")
}

func (j *job) checkLabel(commands int) error {
	if j.label != "" && commands != 1 {
		return errors.New("--label needs exactly one --exec or --emulator")
	}
	return nil
}

func (t *targetFlags) checkEmulators(ctx context.Context) (*report.Report, error) {
	if given := spell(t.cmd, only("cpu", "expect", "ops", "contexts", "matrix", "request", "flags", "tool", "jcc", "fail-on")); given != "" {
		return nil, fmt.Errorf("an emulator does not heed%s", given)
	}
	t.Bulk = true
	r, err := t.compare(ctx, t.engine(-1), t.modes, func(modes []oracle.Mode) func() run.Feed {
		decodings := gen.NewDecodings(modes, t.shard)
		return func() run.Feed { return decodings }
	})
	if err != nil {
		return nil, err
	}
	return run.AsCheck(r), nil
}

// compare runs a comparison with the programs of --exec and --emulator.
func (t *targetFlags) compare(ctx context.Context, engine *run.Engine, modes []oracle.Mode, feeds func([]oracle.Mode) func() run.Feed) (*report.Report, error) {
	if err := t.checkLabel(len(t.emulators) + len(t.commands)); err != nil {
		return nil, err
	}
	c := targets.Comparison{
		Engine: engine, Modes: modes, ModesNamed: t.cmd.Flags().Changed("mode"), Feeds: feeds,
		Emulators: t.emulators, Label: t.label, Timeout: t.timeout, Flags: spell(t.cmd, only("label", "timeout")),
	}
	if t.commands != nil {
		var err error
		if c.Decoders, _, err = t.open(nil); err != nil {
			return nil, err
		}
	}
	return c.Run(ctx)
}

func programCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "program FILE",
		Short: "Write a Linux program that checks an emulator by itself",
		Long: `Program writes a static executable that runs what check --emulator does, and needs
no nopdiff. It prints each instruction that goes wrong, and then exits with status 1.`,
		Example: `  diffrun program padding64 && qemu-x86_64 ./padding64
  diffrun program padding32 --mode 32 --emitted`,
		Args: cobra.ExactArgs(1),
	}
	var mode oracle.Mode
	addFlag(cmd, &mode, "mode", "bits", "64", "32 or 64", func(text string) (oracle.Mode, error) {
		if _, err := oneOf("32", "64")(text); err != nil {
			return 0, err
		}
		return oracle.ParseMode(text)
	}, "32", "64")
	emitted := cmd.Flags().Bool("emitted", false, "only the padding that real toolchains emit")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return safefile.WriteExecutable(args[0], emulator.SelfCheck(mode, gen.DecodingsIn(mode, *emitted)))
	}
	return cmd
}

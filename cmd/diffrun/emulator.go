package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/campaign"
	"github.com/nopdiff/nopdiff/internal/safefile"
	"github.com/nopdiff/nopdiff/internal/subject/emulator"
	"github.com/nopdiff/nopdiff/oracle"
)

// refuseBesideEmulators names what was given and cannot be heeded with --emulator.
func (j *job) refuseBesideEmulators(names []string) error {
	if j.hasTargets(names) {
		return errors.New("check encoders and emulators in separate runs")
	}
	if given := spell(j.cmd, "cpu", "expect", "ops", "contexts", "matrix", "request", "flags", "tool", "jcc", "own-padding", "fail-on"); given != "" {
		return fmt.Errorf("an emulator does not heed%s", given)
	}
	return nil
}

func (j *job) fuzzEmulators(ctx context.Context, names []string, engine *run.Engine, options campaign.Options) (*report.Report, error) {
	if err := j.refuseBesideEmulators(names); err != nil {
		return nil, err
	}
	c, err := j.comparison(engine, j.modes)
	if err != nil {
		return nil, err
	}
	return c.Fuzz(ctx, options)
}

func (j *job) checkEmulators(ctx context.Context, names []string) (*report.Report, error) {
	if err := j.refuseBesideEmulators(names); err != nil {
		return nil, err
	}
	j.Bulk = true
	r, err := j.compare(ctx, j.engine(-1), j.modes, run.DefaultDecodings(j.modes, j.shard).Feed)
	if err != nil {
		return nil, err
	}
	return run.AsCheck(r), nil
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

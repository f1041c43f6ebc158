package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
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
	if err == nil {
		r.BoundaryDisagreements = nil // among the witnesses
	}
	return r, err
}

// compare puts candidates before the oracles, and any decoders and emulators. Feeds is told which of the modes some subject runs.
func (t *targetFlags) compare(ctx context.Context, engine *run.Engine, modes []oracle.Mode, feeds func([]oracle.Mode) func() run.Feed) (*report.Report, error) {
	if err := t.checkLabel(len(t.emulators) + len(t.commands)); err != nil {
		return nil, err
	}
	var scopes []report.Scope
	if t.commands != nil {
		t.modes, t.ops = modes, []string{report.Decode}
		targets, r, err := t.open(nil)
		if err != nil {
			return nil, err
		}
		var decoders []*run.Decoder
		for _, target := range targets {
			decoders = append(decoders, run.NewDecoder(ctx, target))
		}
		engine, scopes = engine.Trying(decoders...), r.Scopes
	}
	commands := slices.Compact(slices.Sorted(slices.Values(t.emulators)))
	var emulators []*emulator.Emulator
	var missing []report.Missing
	for _, command := range commands {
		name := cmp.Or(t.label, command)
		e, err := emulator.Open(ctx, name, command, modes, cmp.Or(t.timeout, 10*time.Second))
		if err != nil {
			return nil, err
		}
		defer e.Close()
		emulators = append(emulators, e)
		scopes = append(scopes, report.Scope{Target: name, Subjects: []string{name}, Modes: modes, ModesNamed: t.cmd.Flags().Changed("mode"), Ops: []string{report.Decode}})
		for _, mode := range slices.Sorted(maps.Keys(e.Unable)) {
			missing = append(missing, report.Missing{Name: fmt.Sprintf("%d-bit mode of %s", mode, name), Reason: e.Unable[mode].Error()})
		}
	}
	if emulators != nil {
		modes = slices.DeleteFunc(slices.Clone(modes), func(mode oracle.Mode) bool {
			return t.commands == nil && !slices.ContainsFunc(emulators, func(e *emulator.Emulator) bool { return e.Unable[mode] == nil })
		})
		engine.Jobs = 1
	}
	newPanel := engine.NewPanel
	engine.NewPanel = func(worker int) (*panel.Panel, error) {
		p, err := newPanel(worker)
		for i := 0; err == nil && i < len(emulators); i++ {
			p.AddSubject(emulators[i], " --emulator="+shellquote.Join(commands[i])+spell(t.cmd, only("label", "timeout")))
		}
		return p, err
	}
	r, err := engine.Compare(ctx, panel.OnTrial, feeds(modes))
	if err != nil {
		return nil, err
	}
	r.Scopes, r.Missing = scopes, missing
	for _, e := range emulators {
		if e.Unblamed != "" {
			r.Advice = append(r.Advice, fmt.Sprintf("%s was started again after a death that no instruction causes alone: it %s", e.Info().Name, e.Unblamed))
		}
	}
	return r, nil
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var inputs []oracle.Input
		for _, form := range gen.EmittedIn(mode) {
			inputs = append(inputs, oracle.NewInput(form.Code))
		}
		for decodings, done := gen.NewDecodings([]oracle.Mode{mode}, nil), *emitted; !done; {
			var batch oracle.Batch
			done = decodings.Fill(cmd.Context(), &batch) != nil
			inputs = append(inputs, batch.Inputs...)
		}
		if err := safefile.Write(args[0], emulator.SelfCheck(mode, inputs)); err != nil {
			return err
		}
		info, err := os.Stat(args[0])
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		return os.Chmod(args[0], info.Mode()|0o111)
	}
	return cmd
}

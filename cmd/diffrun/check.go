package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/targets"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check TARGET...",
		Short: "Give a verdict on encoders, decoders or emulators",
		Long: `Check asks each target for padding of every kind and holds it to the rules.
A TARGET is ` + strings.Join(targets.Names(), ", ") + `.
"all" is every assembler that is installed, and "reference/v8" is one style.
Your own encoder or decoder is a program that speaks the protocol (docs/protocol.md), named with --exec.
With --emulator, it has a command run test programs of padding (docs/decoders.md).`,
		Example: `  diffrun check --exec 'python3 adapters/adapter.py'
  diffrun check gas --mode 64 --flags=-mtune=i686
  diffrun check llvm-mc --flags=-mcpu=znver2 --expect llvm15 --contexts plain
  diffrun check all --matrix --out report.html
  diffrun check --emulator qemu-i386 --emulator qemu-x86_64`,
	}
	flags := newTargetFlags(newJob(cmd).withModes())
	cmd.Flags().StringArrayVar(&flags.requests, "request", nil, "ask only this `request`, such as 'nop 64 3'; may be repeated")
	flags.addEmulatorFlag()
	flags.runs(flags.check)
	return cmd
}

// targetFlags are the flags that choose encoders and what they are held to.
type targetFlags struct {
	*job
	commands      []string
	assembler     assembler.Options
	ops, contexts []string
	rules         rules.Options
	expect        encoder.Style
	requests      []string
	shareLayouts  bool // each target gets a part of them
}

func newTargetFlags(j *job) *targetFlags {
	t := &targetFlags{job: j}
	cmd := j.cmd
	cmd.ValidArgsFunction = cobra.FixedCompletions(targets.Names(), cobra.ShellCompDirectiveNoFileComp)
	t.addCommandFlags()
	cmd.Flags().StringVar(&t.assembler.Flags, "flags", "", "more `arguments` for the assembler")
	cmd.Flags().StringVar(&t.assembler.Tool, "tool", "", "the assembler's `path`, if not the usual one")
	cmd.Flags().BoolVar(&t.assembler.Matrix, "matrix", false, "go through each assembler's CPU and tuning switches")
	addFlag(cmd, &t.ops, "ops", "names", "", "only these of "+strings.Join(layout.OpNames, ", "),
		listOf(oneOf(layout.OpNames...)), layout.OpNames...)
	addFlag(cmd, &t.contexts, "contexts", "names", "", "for an assembler, only these of "+strings.Join(layout.ContextNames, ", "),
		listOf(oneOf(layout.ContextNames...)), layout.ContextNames...)
	addFlag(cmd, &t.expect, "expect", "style", "", "require the bytes of this style", encoder.ParseStyle, styleNames()...)
	addRuleFlags(cmd, &t.rules)
	return t
}

// open returns the targets, and a report of those that are missing.
func (t *targetFlags) open(names []string) ([]run.Target, *report.Report, error) {
	if given := spell(t.cmd, only("cpu", "jcc", "fail-on", "expect", "ops", "contexts", "matrix")); given != "" && len(names)+len(t.commands) == 0 {
		return nil, nil, fmt.Errorf("name a target, or a program with --exec: without one, nothing heeds%s", given)
	}
	if err := t.checkLabel(len(t.commands)); err != nil {
		return nil, nil, err
	}
	t.assembler.Timeout = t.timeout
	all, missing, err := targets.Open(names, t.commands, t.label, t.rules.JCC, t.assembler)
	for i := range all {
		target := &all[i]
		target.Command = "diffrun check " + target.Command + spell(t.cmd, only("label", "cpu", "jcc", "fail-on", "expect", "oracles", "timeout"))
		target.Rerun = t.commandLine(names, append(outputFlags, "jobs", "state")...)
		target.Rules.CPU, target.Rules.JCC, target.Rules.FailOn = t.rules.CPU, t.rules.JCC, t.rules.FailOn
		target.Styles, target.Wants = reference.Styles(), t.wants
		if t.expect != "" {
			target.Rules.Expect = reference.Style(t.expect)
		}
	}
	wanted := report.Scope{Modes: t.modes, ModesNamed: t.cmd.Flags().Changed("mode"), Ops: t.ops, Contexts: t.contexts, Requests: t.requests}
	return all, &report.Report{Missing: missing, Scopes: run.Scopes(all, wanted)}, err
}

func (t *targetFlags) wants(r layout.Request) bool {
	return (t.ops == nil || slices.Contains(t.ops, r.Op.String())) &&
		(t.contexts == nil || slices.Contains(t.contexts, r.Context.String()))
}

func (t *targetFlags) plan() (run.Plan, run.Decodings, error) {
	if t.requests == nil {
		decodings := run.DefaultDecodings(t.modes, t.shard)
		decodings.Probe = !slices.Contains(t.ops, report.Decode)
		return run.DefaultPlan(t.modes, t.shard), decodings, nil
	}
	var requests []layout.Request
	contexts := t.contexts
	if contexts == nil {
		contexts = []string{layout.Plain.String()}
	}
	for _, text := range t.requests {
		for _, context := range contexts {
			request, err := layout.ParseRequestIn(text, context)
			if err != nil {
				return nil, run.Decodings{}, fmt.Errorf("--request %q: %w", text, err)
			}
			requests = append(requests, request)
		}
	}
	return run.ListPlan(requests, t.shard), run.ListDecodings(requests, t.shard), nil
}

func (t *targetFlags) check(ctx context.Context, names []string) (*report.Report, error) {
	switch encoders := len(names)+len(t.commands) > 0; {
	case t.emulators != nil && encoders:
		return nil, errors.New("check encoders and emulators in separate runs")
	case t.emulators != nil:
		return t.checkEmulators(ctx)
	case !encoders:
		return nil, fmt.Errorf("name a target (%s), or a program with --exec or --emulator", strings.Join(targets.Names(), ", "))
	}
	plan, decodings, err := t.plan()
	if err != nil {
		return nil, err
	}
	all, r, err := t.open(names)
	if err != nil {
		return nil, err
	}
	for i := 0; t.shareLayouts && i < len(all); i++ {
		all[i].Wants = func(r layout.Request) bool {
			return r.Op != layout.Layout || report.Hash(r.Code)%report.Key(len(all)) == report.Key(i)
		}
	}
	engine := t.engine(0)
	verdicts, err := engine.Check(ctx, all, plan)
	if err != nil {
		return nil, err
	}
	r.Join(verdicts)
	return r, engine.Decode(ctx, r, all, decodings)
}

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
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check TARGET...",
		Short: "Give a verdict on encoders, decoders or emulators",
		Long: `Check asks each target for padding of every kind and holds it to the rules.
A TARGET is ` + strings.Join(targets.Names(), ", ") + `.
"all" is every assembler that is installed, "linkers" is every linker (docs/linkers.md), and "reference/v8" is one style.
Your own encoder or decoder is a program that speaks the protocol (docs/protocol.md), named with --exec.
With --emulator, it has a command run test programs of padding (docs/decoders.md).`,
		Example: `  diffrun check --exec 'python3 adapters/adapter.py'
  diffrun check gas --mode 64 --flags=-mtune=i686
  diffrun check llvm-mc --flags=-mcpu=znver2 --expect llvm15 --contexts plain
  diffrun check lld --tool build/bin/ld.lld --assembler llvm-mc
  diffrun check all --matrix --out report.html
  diffrun check --emulator qemu-i386 --emulator qemu-x86_64`,
	}
	job := newJob(cmd).withModes().withTargets()
	cmd.Flags().StringArrayVar(&job.requests, "request", nil, "ask only this `request`, such as 'nop 64 3'; may be repeated")
	job.addEmulatorFlag()
	job.runs(func(ctx context.Context, names []string) (*report.Report, error) {
		switch {
		case job.emulators != nil:
			return job.checkEmulators(ctx, names)
		case !job.hasTargets(names):
			return nil, fmt.Errorf("name a target (%s), or a program with --exec or --emulator", strings.Join(targets.Names(), ", "))
		}
		return job.check(ctx, names, func([]run.Target) {})
	})
	return cmd
}

// withTargets adds the flags that choose encoders and what they are held to.
func (j *job) withTargets() *job {
	cmd := j.cmd
	cmd.ValidArgsFunction = cobra.FixedCompletions(targets.Names(), cobra.ShellCompDirectiveNoFileComp)
	j.addCommandFlags()
	cmd.Flags().StringVar(&j.assembler.Flags, "flags", "", "more `arguments` for the assembler or linker")
	cmd.Flags().StringVar(&j.assembler.Tool, "tool", "", "the `path` of the assembler or linker, if not the usual one")
	cmd.Flags().StringVar(&j.assembler.Maker, "assembler", "", "what makes a linker's objects: gas or llvm-mc, as `NAME[=PATH]` (default gas)")
	cmd.Flags().BoolVar(&j.assembler.Matrix, "matrix", false, "go through the switches of each assembler or linker")
	addFlag(cmd, &j.ops, "ops", "names", "", "only these of "+strings.Join(layout.OpNames, ", "),
		listOf(oneOf(layout.OpNames...)), layout.OpNames...)
	addFlag(cmd, &j.contexts, "contexts", "names", "", "for an assembler, only these of "+strings.Join(layout.ContextNames, ", "),
		listOf(oneOf(layout.ContextNames...)), layout.ContextNames...)
	addFlag(cmd, &j.expect, "expect", "style", "", "require the bytes of this style", encoder.ParseStyle, styleNames()...)
	cmd.Flags().BoolVar(&j.rules.OwnPadding, "own-padding", false, "let the assembler add NOPs even beside a padding that was asked for")
	addRuleFlags(cmd, &j.rules, false)
	return j
}

func (j *job) hasTargets(names []string) bool { return len(names)+len(j.commands) > 0 }

// open returns the targets, and a report of those that are missing.
func (j *job) open(names []string) ([]run.Target, *report.Report, error) {
	if given := spell(j.cmd, "cpu", "jcc", "own-padding", "fail-on", "expect", "ops", "contexts", "matrix"); given != "" && !j.hasTargets(names) {
		return nil, nil, fmt.Errorf("name a target, or a program with --exec: without one, nothing heeds%s", given)
	}
	if slices.Contains(j.rules.FailOn, rules.ManyPrefixes.Name) && j.rules.CPU.Name == "" {
		return nil, nil, errors.New("--fail-on many-prefixes needs the --cpu that is to decode them")
	}
	if err := j.checkCommandFlags(len(j.commands)); err != nil {
		return nil, nil, err
	}
	j.assembler.Timeout = j.timeout
	all, missing, err := targets.Open(names, j.commands, j.label, j.rules.JCC, j.assembler)
	for i := range all {
		target := &all[i]
		target.Command = "diffrun check " + target.Command + spell(j.cmd, "label", "cpu", "jcc", "own-padding", "fail-on", "expect", "oracles", "timeout", "valid-only")
		target.ValidOnly = j.validOnly
		target.Rerun = j.commandLine(names)
		target.Rules.OwnPadding = target.Rules.OwnPadding || j.rules.OwnPadding
		target.Rules.CPU, target.Rules.JCC, target.Rules.FailOn = j.rules.CPU, j.rules.JCC, j.rules.FailOn
		target.Styles, target.Wants = reference.Styles(), j.wants
		if j.expect != "" {
			target.Rules.Expect = reference.Style(j.expect)
		}
	}
	j.targets = all
	wanted := report.Scope{Modes: j.modes, ModesNamed: j.cmd.Flags().Changed("mode"), Ops: j.ops, Contexts: j.contexts, Requests: j.requests}
	return all, &report.Report{Missing: missing, Scopes: run.Scopes(all, wanted)}, err
}

func (j *job) wants(r layout.Request) bool {
	return (j.ops == nil || slices.Contains(j.ops, r.Op.String())) &&
		(j.contexts == nil || slices.Contains(j.contexts, r.Context.String()))
}

// check asks the targets to encode and to decode. Adjust may change them once they are open.
func (j *job) check(ctx context.Context, names []string, adjust func([]run.Target)) (*report.Report, error) {
	plan, decodings := run.DefaultPlan(j.modes, j.shard), run.DefaultDecodings(j.modes, j.shard)
	decodings.Probe = !slices.Contains(j.ops, report.Decode)
	if requests, err := parseRequests(j.requests, j.contexts); err != nil {
		return nil, err
	} else if requests != nil {
		plan, decodings = run.ListPlan(requests, j.shard), run.ListDecodings(requests, j.shard)
	}
	all, r, err := j.open(names)
	if err != nil {
		return nil, err
	}
	adjust(all)
	engine := j.engine(0)
	verdicts, err := engine.Check(ctx, all, plan)
	if err != nil {
		return nil, err
	}
	r.Join(verdicts)
	return r, engine.Decode(ctx, r, all, decodings)
}

// addCommandFlags adds the flags for a user's own program.
func (j *job) addCommandFlags() {
	j.cmd.Flags().StringArrayVar(&j.commands, "exec", nil, "a shell `command` that speaks the protocol; may be repeated")
	j.cmd.Flags().StringVar(&j.label, "label", "", "the `name` of the one --exec or --emulator in reports and baselines (default: its command)")
	j.cmd.Flags().BoolVar(&j.validOnly, "valid-only", false, "ask a decoder only about instructions that run, as it promises nothing on the rest")
	addFlag(j.cmd, &j.timeout, "timeout", "duration", "", "how long a target may be silent (default 10s)", parseDuration)
}

func (j *job) addEmulatorFlag() {
	j.cmd.Flags().StringArrayVar(&j.emulators, "emulator", nil, "a shell `command` that runs the Linux program whose path follows it; may be repeated")
}

func (j *job) checkCommandFlags(commands int) error {
	if j.validOnly && (j.commands == nil || j.emulators != nil) {
		return errors.New("--valid-only is for a decoder that is named with --exec")
	}
	if j.label != "" && commands != 1 {
		return errors.New("--label needs exactly one --exec or --emulator")
	}
	return nil
}

// Package targets turns the names on a command line into encoders to check.
package targets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/command"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

// everyAssembler names every assembler that is installed.
const everyAssembler = "all"

// Names lists the names of targets.
func Names() []string { return append([]string{reference.Name, everyAssembler}, assembler.Names()...) }

// Open returns the named targets, then one for each command, called commandName if that is set. With jcc the reference pads its jumps.
// The Command of each holds only the words that name it. It lists the assemblers that "all" did not find.
func Open(names, commands []string, commandName string, jcc bool, options assembler.Options) (targets []run.Target, missing []report.Missing, err error) {
	assemblers := 0
	options.JCC = jcc
	for _, name := range names {
		base, variant, _ := strings.Cut(name, "/")
		var found []run.Target
		switch base = strings.ToLower(base); {
		case base == reference.Name:
			found, err = references(variant, jcc)
		case base == everyAssembler && variant == "":
			assemblers += 2
			found, missing, err = installed(options)
		case slices.Contains(assembler.Names(), base):
			assemblers++
			found, err = assemblerTargets(base+name[len(base):], options)
		default:
			err = fmt.Errorf("unknown target %q: choose from %s, or run a program with --exec", name, strings.Join(Names(), ", "))
		}
		if err != nil {
			return nil, nil, err
		}
		for i := range found {
			found[i].Group = name
		}
		targets = append(targets, found...)
	}
	if (options.Tool != "" || options.Flags != "") && assemblers != 1 {
		return nil, nil, errors.New("--tool and --flags need exactly one assembler among the targets")
	}
	for _, line := range commands {
		targets = append(targets, run.Target{
			Group: cmp.Or(commandName, line), Subject: command.New(cmp.Or(commandName, line), line, options.Timeout), Command: shellquote.Join("--exec", line), Rules: rules.Options{Advise: true},
			Decodes: true,
		})
	}

	named := map[string]bool{}
	return slices.DeleteFunc(targets, func(t run.Target) bool {
		again := named[t.Name()]
		named[t.Name()] = true
		return again
	}), missing, nil
}

func references(name string, jcc bool) ([]run.Target, error) {
	styles := encoder.Styles()
	if name != "" {
		style, err := encoder.ParseStyle(name)
		if err != nil {
			return nil, err
		}
		styles = []encoder.Style{style}
	}
	var targets []run.Target
	for _, style := range styles {
		s := reference.New(style)
		if jcc {
			s = reference.WithJCC(style, reference.JCCPadding(style))
		}
		targets = append(targets, run.Target{Subject: s, Command: s.Name(), OwnStyle: reference.Style(style), Rules: rules.Options{ExactIsNop: true}})
	}
	return firstInFull(targets), nil
}

func installed(options assembler.Options) (targets []run.Target, missing []report.Missing, err error) {
	for _, name := range assembler.Names() {
		found, err := assemblerTargets(name, options)
		if absent, ok := errors.AsType[*assembler.MissingError](err); ok {
			missing = append(missing, absent.Missing)
		} else if err != nil {
			return nil, nil, err
		}
		targets = append(targets, found...)
	}
	return targets, missing, nil
}

func assemblerTargets(name string, options assembler.Options) ([]run.Target, error) {
	subjects, err := assembler.Open(name, options)
	var targets []run.Target
	for _, s := range subjects {
		words := []string{s.Name()}
		if options.Tool != "" {
			words = append(words, "--tool", options.Tool)
		}
		if options.Flags != "" {
			words = append(words, "--flags="+options.Flags)
		}
		judging := rules.Options{Advise: true, OwnPadding: assembler.PolicyOf(s).OwnPadding}
		targets = append(targets, run.Target{Subject: s, Command: shellquote.Join(words...), Rules: judging})
	}
	return firstInFull(targets), err
}

// firstInFull gives a quick check to the variants that come with a target, since they share its code for labels and jumps.
func firstInFull(targets []run.Target) []run.Target {
	for i := 1; i < len(targets); i++ {
		targets[i].Depth = gen.Quick
	}
	return targets
}

// ShareLayouts suits the styles of the reference, which have one builder: the first gets a quick
// check of its layouts, and the others only each item alone.
func ShareLayouts(targets []run.Target) {
	for i := range targets {
		targets[i].Depth = gen.Probes
	}
	targets[0].Depth = gen.Quick
}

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
	"github.com/nopdiff/nopdiff/internal/subject/linker"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
)

// everyAssembler names every assembler that is installed.
const everyAssembler = "all"

// Names lists the names of targets.
func Names() []string {
	return slices.Concat([]string{reference.Name, everyAssembler}, assembler.Names(), []string{everyLinker}, linker.Names())
}

// Open returns the named targets, then one for each command, called commandName if that is set. With jcc the reference pads its jumps.
// The Command of each holds only the words that name it. It lists the assemblers that "all" did not find.
func Open(names, commands []string, commandName string, jcc bool, options assembler.Options) (targets []run.Target, missing []report.Missing, err error) {
	tools, linkers := 0, 0
	options.JCC = jcc
	for _, name := range names {
		base, variant, _ := strings.Cut(name, "/")
		var found []run.Target
		var absent []report.Missing
		switch base = strings.ToLower(base); {
		case base == reference.Name:
			found, err = references(variant, jcc)
		case base == everyAssembler && variant == "":
			tools += 2
			found, absent, err = installed(options)
		case slices.Contains(assembler.Names(), base):
			tools++
			found, err = assemblerTargets(base+name[len(base):], options)
		case base == everyLinker && variant == "":
			tools += 2
			linkers++
			found, absent, err = installedLinkers(options)
		case slices.Contains(linker.Names(), base):
			tools++
			linkers++
			found, err = linkerTargets(base+name[len(base):], options)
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
		missing = append(missing, absent...)
	}
	if options.Maker != "" && linkers == 0 {
		return nil, nil, errors.New("--assembler needs a linker among the targets")
	}
	if (options.Tool != "" || options.Flags != "") && tools != 1 {
		return nil, nil, errors.New("--tool and --flags need exactly one assembler or linker among the targets")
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
		words := toolWords(s.Name(), options)
		judging := rules.Options{Advise: true, OwnPadding: assembler.PolicyOf(s).OwnPadding}
		targets = append(targets, run.Target{Subject: s, Command: shellquote.Join(words...), Rules: judging})
	}
	return firstInFull(targets), err
}

// toolWords name a tool on the command line.
func toolWords(name string, options assembler.Options) []string {
	words := []string{name}
	if options.Tool != "" {
		words = append(words, "--tool", options.Tool)
	}
	if options.Flags != "" {
		words = append(words, "--flags="+options.Flags)
	}
	return words
}

// firstInFull gives a quick check to the variants that come with a target, since they share most of its code.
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

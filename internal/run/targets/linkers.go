package targets

import (
	"errors"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/linker"
)

// everyLinker names every linker that is installed.
const everyLinker = "linkers"

// installedLinkers fails if there is none, or if the assembler is missing.
func installedLinkers(options assembler.Options) (targets []run.Target, missing []report.Missing, err error) {
	var first error
	for _, name := range linker.Names() {
		found, err := linkerTargets(name, options)
		if absent, ok := errors.AsType[*assembler.MissingError](err); ok && absent.Missing.Name == name {
			missing = append(missing, absent.Missing)
			first = errors.Join(first, err)
		} else if err != nil {
			return nil, nil, err
		}
		targets = append(targets, found...)
	}
	if targets == nil {
		return nil, nil, first
	}
	return targets, missing, nil
}

func linkerTargets(name string, options assembler.Options) ([]run.Target, error) {
	subjects, err := linker.Open(name, options)
	var targets []run.Target
	for _, s := range subjects {
		words := toolWords(s.Name(), options)
		if options.Maker != "" {
			words = append(words, "--assembler", options.Maker)
		}
		// What the assembler pads is not the linker's doing. The linker's own rules compare its output with the object file.
		targets = append(targets, run.Target{Subject: s, Command: shellquote.Join(words...), Rules: rules.Options{OwnPadding: true}})
	}
	return firstInFull(targets), err
}

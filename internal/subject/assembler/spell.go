package assembler

import (
	"context"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// A tool pads only what it knows to be an instruction, so an op item is written as a mnemonic.
// But the tool is free to choose an encoding. So each spelling is first assembled by itself, and
// used only if that gives the item's bytes. An instruction that has none is written as data.

func (a *assembler) spelled(mode oracle.Mode) map[string]string { return a.spellings[mode/32] }

// learnSpellings settles each instruction of the entries that is new.
func (a *assembler) learnSpellings(ctx context.Context, entries []*entry) error {
	var fresh [len(a.spellings)][]string
	for _, e := range entries {
		for i := range e.Items {
			it := &e.Items[i]
			if it.Kind != layout.OpItem || e.answer != nil {
				continue
			}
			if _, known := a.spelled(e.Mode)[it.Code]; !known {
				a.spelled(e.Mode)[it.Code] = ""
				fresh[e.Mode/32] = append(fresh[e.Mode/32], it.Code)
			}
		}
	}
	for _, mode := range a.modes {
		spelled, codes := a.spelled(mode), fresh[mode/32]
		for round := 0; len(codes) > 0; round++ {
			var tried []string
			for _, code := range codes {
				if lines := a.candidates(code, mode); spelled[code] == "" && round < len(lines) {
					spelled[code] = lines[round]
					tried = append(tried, code)
				}
			}
			codes = tried
			if err := a.dropWrongSpellings(ctx, mode, codes); err != nil {
				clear(spelled)
				return err
			}
		}
	}
	return nil
}

func noSpellings() [3]map[string]string { return [...]map[string]string{{}, {}, {}} }

// candidates returns the spellings to try for an instruction.
func (a *assembler) candidates(code string, mode oracle.Mode) []string {
	defer func() { _ = recover() }() // x86asm panics on some encodings
	inst, err := x86asm.Decode([]byte(code), int(mode))
	if err != nil || inst.Len != len(code) || a.recodes != nil && a.recodes(inst, a.allFlags()) {
		return nil
	}
	return slices.Compact(a.syntax.spell(inst))
}

// dropWrongSpellings keeps one on which the tool crashes or hangs, so that the layouts report it.
func (a *assembler) dropWrongSpellings(ctx context.Context, mode oracle.Mode, codes []string) error {
	spelled, s := a.spelled(mode), setting{mode: mode}
	var probes []layout.Request
	var answers []*layout.Reply
	// The lines that the tool complains of save a search for each.
	for codes = slices.Clone(codes); len(codes) != len(probes); {
		probes = probes[:0]
		for _, code := range codes {
			probes = append(probes, layout.NewLayout(mode, branchPeriod, []layout.Item{{Kind: layout.OpItem, Code: code}}))
		}
		o, err := a.assemble(ctx, s, a.newEntries(probes...), a.timeout/8)
		if err != nil {
			return err
		}
		refused := o.linesComplainedOf()
		answers = o.Answers
		codes = slices.DeleteFunc(codes, func(code string) bool {
			if refused[spelled[code]] {
				spelled[code] = ""
			}
			return spelled[code] == ""
		})
	}
	if slices.Contains(answers, nil) {
		w := subject.NewWorker(a.timeout, a.Takes)
		w.Simpler, w.Shares = nil, nil
		w.MayRefuse = func(layout.Request) bool { return true }
		replies, err := w.Ask(ctx, probes, a.runner(s))
		if err != nil {
			return err
		}
		for i := range replies {
			answers[i] = &replies[i]
		}
	}
	for i, answer := range answers {
		if answer == nil || answer.Status != layout.Crash && answer.Status != layout.Hang && string(answer.Code) != codes[i] {
			spelled[codes[i]] = ""
		}
	}
	return nil
}

// linesComplainedOf returns the text of the source lines that the tool names as it refuses a file.
func (o *outcome) linesComplainedOf() map[string]bool {
	if o.fail == nil || o.fail.Status != layout.Error {
		return nil
	}
	named := map[string]bool{}
	for _, c := range o.complaints() {
		named[c.line] = named[c.line] || !c.isWarning
	}
	return named
}

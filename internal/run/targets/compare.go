package targets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/emulator"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Comparison puts candidates before the oracles, and before any decoders and emulators.
type Comparison struct {
	Engine     *run.Engine
	Modes      []oracle.Mode
	ModesNamed bool
	Feed       func([]oracle.Mode) run.Feed // of a worker, for the modes that some subject runs. Beside an emulator there is one worker.
	Decoders   []run.Target

	Emulators []string      // commands
	Label     string        // if set, the name of the one emulator
	Timeout   time.Duration // or 0 for the default
	Flags     string        // that follow an emulator's own in a command that repeats a finding
}

// Run opens the emulators and compares.
func (c Comparison) Run(ctx context.Context) (*report.Report, error) {
	wanted := report.Scope{Modes: c.Modes, ModesNamed: c.ModesNamed, Ops: []string{report.Decode}}
	engine, modes := c.Engine, c.Modes
	for _, target := range c.Decoders {
		engine = engine.Trying(run.NewDecoder(ctx, target))
	}
	var emulators []*emulator.Emulator
	for _, command := range slices.Compact(slices.Sorted(slices.Values(c.Emulators))) {
		e, err := emulator.Open(ctx, cmp.Or(c.Label, command), command, c.Modes, cmp.Or(c.Timeout, subject.DefaultTimeout))
		if err != nil {
			return nil, err
		}
		defer e.Close()
		engine = engine.With(func(p *panel.Panel) { p.AddSubject(e, " --emulator="+shellquote.Join(command)+c.Flags) })
		emulators, engine.Jobs = append(emulators, e), 1
	}
	if emulators != nil && len(c.Decoders) == 0 {
		modes = slices.DeleteFunc(slices.Clone(modes), func(mode oracle.Mode) bool {
			return !slices.ContainsFunc(emulators, func(e *emulator.Emulator) bool { return e.Unable[mode] == nil })
		})
	}
	r, err := engine.Compare(ctx, panel.OnTrial, func() run.Feed { return c.Feed(modes) })
	if err != nil {
		return nil, err
	}
	r.Scopes = run.Scopes(c.Decoders, wanted)
	for _, e := range emulators {
		addEmulator(r, e, wanted)
	}
	return r, nil
}

// addEmulator tells r what an emulator should have been asked, and what it could not do.
func addEmulator(r *report.Report, e *emulator.Emulator, scope report.Scope) {
	name := e.Info().Name
	scope.Target, scope.Subjects = name, []string{name}
	r.Scopes = append(r.Scopes, scope)
	for _, mode := range slices.Sorted(maps.Keys(e.Unable)) {
		r.Missing = append(r.Missing, report.Missing{Name: fmt.Sprintf("%d-bit mode of %s", mode, name), Reason: e.Unable[mode].Error()})
	}
	if e.Unblamed != "" {
		f := report.NewFinding(rules.TargetCrash, name, 0, "unblamed", nil, "the emulator fails in the test program, though on no instruction alone")
		f.Output, f.NeedsHistory = "it "+e.Unblamed, true
		r.Findings = append(r.Findings, f)
	}
}

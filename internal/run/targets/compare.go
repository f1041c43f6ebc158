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
	"github.com/nopdiff/nopdiff/internal/run/campaign"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/emulator"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Comparison puts candidates before the oracles, and before any decoders and emulators.
type Comparison struct {
	Engine     *run.Engine
	Modes      []oracle.Mode
	ModesNamed bool
	Decoders   []run.Target

	Emulators []string      // commands
	Label     string        // if set, the name of the one emulator
	Timeout   time.Duration // or 0 for the default
	Flags     string        // that follow an emulator's own in a command that repeats a finding

	opened []*emulator.Emulator
}

// Run compares on the candidates of a feed. Each worker makes one, for the modes that some subject runs.
func (c *Comparison) Run(ctx context.Context, feed func([]oracle.Mode) run.Feed) (*report.Report, error) {
	defer c.close()
	engine, modes, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	return c.describe(engine.Compare(ctx, panel.OnTrial, func() run.Feed { return feed(modes) }))
}

// Fuzz compares on the candidates of a campaign.
func (c *Comparison) Fuzz(ctx context.Context, options campaign.Options) (*report.Report, error) {
	defer c.close()
	options.Jobs = 1
	return c.describe(campaign.Run(ctx, func(ctx context.Context) (campaign.Fuzzer, *report.Report, error) {
		engine, modes, err := c.open(ctx)
		return &campaign.Oracles{Engine: engine, Modes: modes}, new(report.Report), err
	}, options))
}

// open seats the subjects, and returns the modes that some of them runs. Beside an emulator there is one worker.
func (c *Comparison) open(ctx context.Context) (*run.Engine, []oracle.Mode, error) {
	engine := c.Engine
	for _, target := range c.Decoders {
		engine = engine.Trying(run.NewDecoder(ctx, target))
	}
	for _, command := range slices.Compact(slices.Sorted(slices.Values(c.Emulators))) {
		e, err := emulator.Open(ctx, cmp.Or(c.Label, command), command, c.Modes, cmp.Or(c.Timeout, subject.DefaultTimeout))
		if err != nil {
			return nil, nil, err
		}
		c.opened = append(c.opened, e)
		engine = engine.With(func(p *panel.Panel) { p.AddSubject(e, " --emulator="+shellquote.Join(command)+c.Flags) })
		engine.Jobs = 1
	}
	if c.opened == nil || len(c.Decoders) > 0 {
		return engine, c.Modes, nil
	}
	return engine, slices.DeleteFunc(slices.Clone(c.Modes), func(mode oracle.Mode) bool {
		return !slices.ContainsFunc(c.opened, func(e *emulator.Emulator) bool { return e.Unable[mode] == nil })
	}), nil
}

func (c *Comparison) close() {
	for _, e := range c.opened {
		_ = e.Close() // It only removes temporary files.
	}
}

// describe tells a report what the subjects should have been asked.
func (c *Comparison) describe(r *report.Report, err error) (*report.Report, error) {
	if err != nil {
		return nil, err
	}
	wanted := report.Scope{Modes: c.Modes, ModesNamed: c.ModesNamed, Ops: []string{report.Decode}}
	r.Scopes = run.Scopes(c.Decoders, wanted)
	for _, e := range c.opened {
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

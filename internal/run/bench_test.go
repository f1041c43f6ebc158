package run_test

import (
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/campaign"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func BenchmarkDefaultCheck(b *testing.B) {
	for b.Loop() {
		target := run.Target{Subject: reference.New(encoder.V8), Styles: reference.Styles()}
		r, err := run.On(panel.New([]oracle.Oracle{model.New()}, nil)).Check(b.Context(), []run.Target{target}, run.DefaultPlan([]oracle.Mode{32, 64}, nil))
		if err != nil || r.ExitCode() != 0 {
			b.Fatal(err, r)
		}
	}
}

// BenchmarkWitnesses times the way to a shrunk witness, by the default check and by fuzzing alone for up to 64 units.
func BenchmarkWitnesses(b *testing.B) {
	modes := []oracle.Mode{32, 64}
	engine := &run.Engine{Jobs: 1, NewPanel: func(int) (*panel.Panel, error) { return panel.New([]oracle.Oracle{model.New()}, nil), nil }}
	fails := func(r *report.Report, err error) bool { return err == nil && r.Failing() > 0 }
	for _, way := range []struct {
		name string
		find func([]run.Target) bool
	}{
		{"check", func(targets []run.Target) bool {
			return fails(engine.Check(b.Context(), targets, run.DefaultPlan(modes, nil)))
		}},
		{"fuzz", func(targets []run.Target) (found bool) {
			options := campaign.Options{Seed: 1, Cases: 4096, Jobs: 1, StateDir: b.TempDir(), Elapsed: func(time.Duration) {}}
			for unit := 0; unit < 64 && !found; unit++ {
				found = fails(campaign.OnTargets(b.Context(), engine, targets, modes, options))
			}
			return found
		}},
	} {
		var encoders, assemblers []run.Target
		for _, f := range faults(b.Context().Done()) {
			encoders = append(encoders, twisted(f.twist))
		}
		for _, f := range narrowFaults() {
			encoders = append(encoders, f.target())
		}
		for _, f := range layoutFaults {
			assemblers = append(assemblers, toyTarget(f.habit, f.quirk, nil))
		}
		for i, targets := range [][]run.Target{encoders, assemblers} {
			b.Run([]string{"encoders", "assemblers"}[i]+"/"+way.name, func(b *testing.B) {
				testenv.TimeWitnesses(b, len(targets), func(i int) bool { return way.find(targets[i : i+1]) })
			})
		}
	}
}

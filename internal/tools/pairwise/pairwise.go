// Package pairwise tries baselines on planted faults, as a user's CI would meet them.
//
// With fault A accepted, A alone must pass under check and under fuzz. With a second
// fault B, the check must fail, and show a witness that B gets wrong.
//
// A test tries a few faults. To try them all, give go test the flags -v -pairwise=N, for N second faults to each.
package pairwise

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/campaign"
	"github.com/nopdiff/nopdiff/oracle"
)

var (
	partners = flag.Int("pairwise", 0, "try baselines on every planted fault, each with this many second faults")
	only     = flag.String("faults", "", "with -pairwise, only the faults whose names match this `regexp`")
)

// A Fault is one that can be planted.
type Fault struct {
	Name  string
	Mode  oracle.Mode
	Group string // only faults of one group and mode can be planted together
}

// A Trial is some faults of one kind of subject.
type Trial struct {
	Faults []Fault
	Sample []string // the names of those that are always tried
	// Plant returns a new target with the faults of these indexes.
	Plant func(faults ...int) run.Target
	Cases int64 // of each campaign
}

// mostFindings is how many findings one fault may give in a mode.
const mostFindings = 3

// Run makes the trial, and logs its shares.
func (trial Trial) Run(t *testing.T) {
	var tried []int
	wanted := regexp.MustCompile(*only)
	for i, fault := range trial.Faults {
		if *partners > 0 && wanted.MatchString(fault.Name) || *partners == 0 && slices.Contains(trial.Sample, fault.Name) {
			tried = append(tried, i)
		}
	}
	if *partners == 0 && len(tried) < len(trial.Sample) {
		t.Fatalf("of the faults %q, only %d exist", trial.Sample, len(tried))
	}
	baselines := map[int]*report.Report{}
	for _, a := range tried {
		baselines[a] = trial.accept(t, a)
	}
	random := rand.New(rand.NewPCG(1, 1))
	var steady, pairs, shown int
	for _, a := range tried {
		if trial.passesAlone(t, a, baselines[a]) {
			steady++
		}
		others := slices.DeleteFunc(slices.Clone(tried), func(b int) bool {
			return a == b || trial.Faults[a].Mode != trial.Faults[b].Mode || trial.Faults[a].Group != trial.Faults[b].Group
		})
		random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		for _, b := range others[:min(len(others), max(*partners, 1))] {
			pairs++
			if trial.shows(t, a, b, baselines) {
				shown++
			}
		}
	}
	t.Logf("%d of %d faults pass alone once accepted; %d of %d second faults are shown", steady, len(tried), shown, pairs)
	if pairs == 0 && *only == "" || 100*shown < 95*pairs {
		t.Error("too few second faults are shown")
	}
}

// accept returns the baseline of a check of one fault, as its file has it.
func (trial Trial) accept(t *testing.T, a int) *report.Report {
	r := trial.check(t, nil, a)
	if r.Failing() == 0 || r.Failing() > mostFindings {
		t.Errorf("%s gives %d findings: %q", trial.Faults[a].Name, r.Failing(), causes(r))
	}
	trial.reproduce(t, r, a)
	next, err := r.Accept(nil)
	if err != nil {
		t.Fatal(err)
	}
	next.Normalize()
	file, err := json.Marshal(next)
	if err != nil {
		t.Fatal(err)
	}
	baseline, err := report.Read(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return baseline
}

func (trial Trial) passesAlone(t *testing.T, a int, baseline *report.Report) bool {
	fault, passes := trial.Faults[a], true
	for seed := range uint64(4) {
		var r *report.Report
		if seed == 0 {
			r = trial.check(t, nil, a)
		} else {
			r = trial.fuzz(t, seed, a)
			trial.reproduce(t, r, a)
		}
		if r.ApplyBaseline(baseline); r.ExitCode() != 0 {
			t.Errorf("%s is accepted as %q, but %s (seed %d) exits with %d: %q", fault.Name, causes(baseline), r.Command, seed, r.ExitCode(), causes(r))
			passes = false
		}
	}
	return passes
}

// shows reports whether a check of two faults fails with a witness that the second gets wrong.
func (trial Trial) shows(t *testing.T, a, b int, baselines map[int]*report.Report) bool {
	r := trial.check(t, nil, a, b)
	r.ApplyBaseline(baselines[a])
	for _, f := range r.Findings {
		if !f.Fails() || f.Request == "" {
			continue
		}
		if trial.check(t, f.Requests(), b).Failing() > 0 {
			return true
		}
		for _, cases := range baselines[b].FailingCases() { // where it takes the whole check to show
			if slices.Contains(cases, f.Request) {
				return true
			}
		}
	}
	t.Logf("%q hides %q: the check exits with %d", trial.Faults[a].Name, trial.Faults[b].Name, r.ExitCode())
	return false
}

// reproduce asks a new target the requests of each finding's command, which must fail.
func (trial Trial) reproduce(t *testing.T, r *report.Report, a int) {
	for _, f := range r.Findings {
		words, _ := shellquote.Split(f.Reproduce)
		var requests []layout.Request
		for i, word := range words {
			if word != "--request" {
				continue
			}
			request, err := layout.ParseRequestIn(words[i+1], f.Context)
			if err != nil {
				t.Fatal(err)
			}
			requests = append(requests, request)
		}
		if f.Fails() && (requests == nil || trial.check(t, requests, a).Failing() == 0) {
			t.Errorf("%s: after %s, %.200q does not fail", trial.Faults[a].Name, r.Command, f.Reproduce)
		}
	}
}

func (trial Trial) target(faults ...int) []run.Target {
	target := trial.Plant(faults...)
	target.Command = "diffrun check planted"
	return []run.Target{target}
}

func engine() *run.Engine {
	return &run.Engine{Jobs: 1, NewPanel: func(int) (*panel.Panel, error) { return panel.New(nil, nil), nil }}
}

// check asks some requests, or for none the default ones.
func (trial Trial) check(t *testing.T, requests []layout.Request, faults ...int) *report.Report {
	modes := []oracle.Mode{trial.Faults[faults[0]].Mode}
	plan, decodings := run.DefaultPlan(modes, nil), run.DefaultDecodings(modes, nil)
	if requests != nil {
		plan, decodings = run.ListPlan(requests, nil), run.ListDecodings(requests, nil)
	}
	targets := trial.target(faults...)
	r, err := engine().Check(t.Context(), targets, plan)
	if err == nil {
		err = engine().Decode(t.Context(), r, targets, decodings)
	}
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	r.Command = "check"
	return r
}

func (trial Trial) fuzz(t *testing.T, seed uint64, a int) *report.Report {
	options := campaign.Options{Seed: seed, Cases: trial.Cases, Jobs: 1, Elapsed: func(time.Duration) {}}
	r, err := campaign.OnTargets(t.Context(), engine(), trial.target(a), []oracle.Mode{trial.Faults[a].Mode}, options)
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	r.Command = "fuzz"
	return r
}

// causes lists those of a baseline, or those that fail a run.
func causes(r *report.Report) (list []string) {
	for _, f := range r.Findings {
		if f.Fails() || r.Failing() == 0 {
			list = append(list, f.Rule+": "+f.Cause)
		}
	}
	return list
}

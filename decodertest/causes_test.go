package decodertest

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/campaign"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

var thorough = flag.Bool("thorough", false, "fuzz each planted fault with three seeds, and each pair of faults; this takes minutes")

func checked(t *testing.T, d Decoder) []report.Finding {
	t.Helper()
	r, err := d.run(nil)
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r.Findings
}

func fuzzed(t *testing.T, d Decoder, seed uint64, cases int64) []report.Finding {
	t.Helper()
	target := run.Target{Decodes: true, Subject: &subject.Func{Label: "decoder", Answer: d.answer, Timeout: time.Minute}}
	engine := &run.Engine{Jobs: 1, NewPanel: func(int) (*panel.Panel, error) { return panel.New(nil, nil), nil }}
	modes := []oracle.Mode{oracle.Mode(d.Modes[0])}
	r, err := campaign.OnOracles(t.Context(), engine.Trying(run.NewDecoder(t.Context(), target)), modes, campaign.Options{Seed: seed, Cases: cases, Jobs: 1, Elapsed: func(time.Duration) {}})
	if err != nil || len(r.Errors) > 0 {
		t.Fatal(err, r)
	}
	return r.Findings
}

// beyond lists the findings whose causes are not among some that were accepted.
func beyond(found, accepted []report.Finding) (news []string) {
	for _, f := range found {
		if !slices.ContainsFunc(accepted, func(known report.Finding) bool { return known.ID == f.ID }) {
			news = append(news, f.Message+": "+f.Bytes)
		}
	}
	return news
}

func TestEachFaultIsAFewFindingsWhateverIsAsked(t *testing.T) {
	seeds, cases := []uint64{1}, int64(4000)
	if *thorough {
		seeds, cases = []uint64{1, 2, 3}, 200_000
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := decoder(fault.flaw, fault.mode)
			got := checked(t, d)
			says := slices.ContainsFunc(got, func(f report.Finding) bool { return strings.Contains(f.Message, fault.says) })
			if !says || len(got) > 3 || (got[0].EmittedBy != "") != fault.emitted {
				t.Errorf("check finds %q", beyond(got, nil))
			}
			for _, seed := range seeds {
				if news := beyond(fuzzed(t, d, seed, cases), got); news != nil {
					t.Errorf("seed %d adds %q to %q", seed, news, beyond(got, nil))
				}
			}
		})
	}
}

// A campaign has other cases than the baseline, so only a new cause can show a second fault.
func TestASecondFaultIsANewCause(t *testing.T) {
	names := []string{"no disp8 of 80", "no ENDBR64", "no PREFETCHT0", "no stale REX"}
	if *thorough {
		names = slices.Sorted(maps.Keys(faults))
	}
	const cases = 12_000
	accepted := map[string][]report.Finding{}
	names = slices.DeleteFunc(names, func(name string) bool {
		d := decoder(faults[name].flaw, faults[name].mode)
		accepted[name] = checked(t, d)
		return len(fuzzed(t, d, 2, cases)) == 0 // The campaign is too short to meet it.
	})
	pairs, shown := 0, 0
	for _, first := range names {
		for _, second := range names {
			a, b := faults[first], faults[second]
			if first == second || a.mode != b.mode {
				continue
			}
			pairs++
			if beyond(fuzzed(t, decoder(func(r *reading) { a.flaw(r); b.flaw(r) }, a.mode), 2, cases), accepted[first]) != nil {
				shown++
			} else {
				t.Logf("%q hides %q", first, second)
			}
		}
	}
	t.Logf("%d of %d pairs, of %d faults", shown, pairs, len(names))
	if pairs < 6 || shown*100 < pairs*95 {
		t.Error("too few second faults are shown")
	}
}

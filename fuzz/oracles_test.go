package fuzz

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/capstone"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// mostRemembered keeps memory flat.
const mostRemembered = 1 << 16

type instruction struct {
	oracle.Input
	mode oracle.Mode
}

// A jury asks the oracles about each distinct instruction once.
type jury struct {
	oracles  []oracle.Oracle
	infos    []oracle.Info
	known    []known.Divergences
	answers  []oracle.Result
	accepted map[instruction]oracle.Result
}

// openOracles returns every oracle that is found, but for those that start a program for each batch.
// They stay open until the process ends. It panics because go-118-fuzz-build's F.Fatal does nothing.
var openOracles = sync.OnceValue(func() []oracle.Oracle {
	set, err := registry.Open(registry.Options{Bulk: true})
	if err != nil {
		panic(err)
	}
	path := os.Getenv("NOPDIFF_TEST_CAPSTONE5")
	if path == "" {
		return set.Oracles
	}
	second, err := capstone.Open(path)
	if err != nil {
		panic(err)
	}
	return append(slices.Clip(set.Oracles), second)
})

func TestCapstoneIsAmongTheOracles(t *testing.T) {
	if !slices.ContainsFunc(openOracles(), func(o oracle.Oracle) bool { return o.Info().Name == "capstone" }) {
		testenv.Missing(t, errors.New("the targets run without Capstone"))
	}
}

func newJury(all []oracle.Oracle) *jury {
	j := &jury{oracles: all, answers: make([]oracle.Result, len(all)), accepted: map[instruction]oracle.Result{}}
	for _, o := range all {
		j.infos, j.known = append(j.infos, o.Info()), append(j.known, known.BuiltIn().For(o.Info()))
	}
	return j
}

// confirm is ask, remembered.
func (j *jury) confirm(mode oracle.Mode, code []byte) (truth oracle.Result, err error) {
	key := instruction{oracle.NewInput(code), mode}
	truth, ok := j.accepted[key]
	if ok {
		return truth, nil
	}
	if len(j.accepted) == mostRemembered {
		clear(j.accepted)
	}
	if truth, err = j.ask(mode, code); err == nil {
		j.accepted[key] = truth
	}
	return truth, err
}

// ask returns the truth about the first instruction of code, or the oracles' unexplained faults on it.
func (j *jury) ask(mode oracle.Mode, code []byte) (oracle.Result, error) {
	batch := oracle.Batch{Mode: mode, Inputs: []oracle.Input{oracle.NewInput(code)}}
	inst := model.Decode(batch.Inputs[0].Code(), mode)
	truth, suspect := inst.Result, false
	for i, o := range j.oracles {
		if err := o.Judge(batch, j.answers[i:i+1]); err != nil {
			return truth, fmt.Errorf("oracle %s: %w", j.infos[i], err)
		}
		if j.infos[i].Role == oracle.Hardware {
			truth, suspect = oracle.Arbitrate(inst.Result, j.answers[i])
		}
	}
	for i, info := range j.infos {
		if departure := oracle.Depart(truth, j.answers[i]); info.Role == oracle.Decoder && departure != oracle.Agrees {
			suspect = suspect || known.BuiltIn().Covers(info) && j.known[i].Find(departure, shape.Of(&inst)) == nil
		}
	}
	if suspect {
		return truth, j.verdict(batch)
	}
	return truth, nil
}

// verdict is that of diffrun diff. It shrinks each departure, so it is kept for suspects.
func (j *jury) verdict(batch oracle.Batch) error {
	p := panel.New(j.oracles, known.BuiltIn())
	if _, err := p.Tally(batch, nil); err != nil {
		return err
	}
	var r report.Report
	faults := []error{p.Report(&r, panel.MeasuredOnTrial)}
	for _, f := range r.Findings {
		if f.Fails() {
			faults = append(faults, fmt.Errorf("%s: %s\n\t%s", f.Rule, f.Message, f.Reproduce))
		}
	}
	return errors.Join(faults...)
}

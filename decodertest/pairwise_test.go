package decodertest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/tools/pairwise"
	"github.com/nopdiff/nopdiff/oracle"
)

func TestBaselinesOfPlantedDecoders(t *testing.T) {
	trial := pairwise.Trial{Sample: []string{"no ENDBR64", "no PREFETCHT0"}, Cases: 20_000}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		trial.Faults = append(trial.Faults, pairwise.Fault{Name: name, Mode: oracle.Mode(faults[name].mode)})
	}
	trial.Plant = func(chosen ...int) run.Target {
		d := decoder(func(r *reading) {
			for _, i := range chosen {
				faults[trial.Faults[i].Name].flaw(r)
			}
		})
		decodes := func(r layout.Request) bool { return r.Op == layout.Decode }
		return run.Target{Decodes: true, Subject: &subject.Func{Label: "decoder", Accepts: decodes, Answer: d.answer, Timeout: time.Minute}}
	}
	trial.Run(t)
}

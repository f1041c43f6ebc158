package run_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/tools/pairwise"
	"github.com/nopdiff/nopdiff/oracle"
)

// A restarting function loses its state with each batch, as a program does.
type restarting struct {
	*subject.Func
	restart func()
}

func (s restarting) Ask(ctx context.Context, requests []request) ([]reply, error) {
	s.restart()
	return s.Func.Ask(ctx, requests)
}

func TestBaselinesOfPlantedEncoders(t *testing.T) {
	trial := pairwise.Trial{Sample: []string{"one byte short at 13", "only 997 is wrong", "the buffer is not cleared"}, Cases: 8192}
	// The other faults show in 64-bit mode.
	only32 := []string{
		"REX outside 64-bit mode", "LEA with a displacement", "LEA with an index", "16-bit LEA in 32-bit mode", "OR changes flags",
		"67 shortens the NOP in 32-bit mode", "IsNop ignores the mode",
	}
	var planted []int
	for i, f := range faults(nil) {
		mode := oracle.Mode64
		if slices.Contains(only32, f.name) {
			mode = oracle.Mode32
		}
		// A trial has one mode, and a function that hangs is asked nothing more.
		if f.name != "the first mode's table stays" && f.name != "a hang" {
			trial.Faults, planted = append(trial.Faults, pairwise.Fault{Name: f.name, Mode: mode}), append(planted, i)
		}
	}
	trial.Plant = func(chosen ...int) run.Target {
		all := faults(nil)
		target := twisted(func(r request, answer func(request) reply) reply {
			for _, i := range chosen {
				inner := answer
				answer = func(r request) reply { return all[planted[i]].twist(r, inner) }
			}
			return answer(r)
		})
		target.Subject = restarting{target.Subject.(*subject.Func), func() { all = faults(nil) }}
		return target
	}
	trial.Run(t)
}

func TestBaselinesOfPlantedAssemblers(t *testing.T) {
	trial := pairwise.Trial{Sample: []string{"reach in 9 bits", "jumps skip data"}, Cases: 1024}
	for _, f := range layoutFaults {
		trial.Faults = append(trial.Faults, pairwise.Fault{Name: f.quirk, Mode: f.mode, Group: fmt.Sprint(f.habit)})
	}
	trial.Plant = func(chosen ...int) run.Target {
		habit := layoutFaults[chosen[0]].habit
		return withQuirks(func(quirk string) run.Target { return toyTarget(habit, quirk, nil) }, trial.Faults, chosen)
	}
	trial.Run(t)
}

func TestBaselinesOfPlantedJITs(t *testing.T) {
	trial := pairwise.Trial{Sample: []string{"a pinned jump reaches 128", "a near jump is made short"}, Cases: 1024}
	for _, f := range jitFaults {
		trial.Faults = append(trial.Faults, pairwise.Fault{Name: f.quirk, Mode: f.mode})
	}
	trial.Plant = func(chosen ...int) run.Target {
		target := withQuirks(jitTarget, trial.Faults, chosen)
		target.Depth = gen.Quick
		return target
	}
	trial.Run(t)
}

// withQuirks plants one or two faults in an assembler that can have only one. The second answers wherever it makes a difference.
func withQuirks(assembler func(quirk string) run.Target, faults []pairwise.Fault, chosen []int) run.Target {
	last := faults[chosen[len(chosen)-1]].Name
	target := assembler(last)
	if len(chosen) == 1 {
		return target
	}
	answerOf := func(quirk string) func(request) reply { return assembler(quirk).Subject.(*subject.Func).Answer }
	right, withFirst, withLast := answerOf("plain"), answerOf(faults[chosen[0]].Name), answerOf(last)
	target.Subject.(*subject.Func).Answer = func(r request) reply {
		if got := withLast(r); !sameReply(got, right(r)) {
			return got
		}
		return withFirst(r)
	}
	return target
}

package encodertest

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// perInput is a testing.F as go-118-fuzz-build has it: it runs no Cleanup.
type perInput struct {
	added   int
	cleanup func()
}

func (*perInput) Name() string             { return "libFuzzer" }
func (f *perInput) Add(...any)             { f.added++ }
func (f *perInput) Cleanup(cleanup func()) { f.cleanup = cleanup }

func TestEveryKindOfItemHasItsName(t *testing.T) {
	e := Encoder{Layout: func(int, uint64, []Item) ([]byte, error) { return nil, nil }, Items: []Kind{
		Op, Data, Label, Jmp, Jne, Call, Addr, Nop, Patch, Align, AlignMax, AlignOffset, AlignFill, Trap, Lock, Unlock, IACAStart, IACAEnd, Bundles, JCC,
	}}
	if err := e.validateItems(); err != nil || len(e.Items) != 20 {
		t.Error(len(e.Items), err)
	}
}

func TestFuzzIsSeededWithTheLayoutsThatAreTaken(t *testing.T) {
	e := Encoder{Layout: func(int, uint64, []Item) ([]byte, error) { return nil, nil }, Items: []Kind{Op, Label, Jmp}}
	target, modes, _ := e.target()
	taken := 0
	for _, r := range seeds(&target, modes) {
		if c, _ := fuzzcase.Decode(fuzzcase.RequestTarget, fuzzcase.RequestSeed(r)); c.Requests[0].Op == layout.Layout && target.Asks(c.Requests[0]) {
			taken++
		}
	}
	if taken < 16 {
		t.Errorf("%d seeds reach Layout", taken)
	}
}

func TestACallForEachInputPreparesOnce(t *testing.T) {
	e := Encoder{Nop: func(_, n int) []byte { return make([]byte, n) }}
	target, modes, err := e.target()
	if err != nil {
		t.Fatal(err)
	}
	f := new(perInput)
	first, added := prepare(f, &target, modes, nil), f.added
	if prepare(f, &target, modes, nil) != first {
		t.Error("the second call prepares again")
	}
	if prepare(f, &target, modes, []oracle.Oracle{xarch.New()}) == first {
		t.Error("another oracle is ignored")
	}
	if added == 0 || f.added != added {
		t.Errorf("%d seeds, and then %d", added, f.added)
	}
	f.cleanup()
	defer f.cleanup()
	if prepare(f, &target, modes, nil); f.added != 2*added {
		t.Error("a second run under go test has no seeds")
	}
}

package encodertest

import (
	"reflect"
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
	named := append(Conditions(), Op, Data, Label, Jmp, Call, Addr, Nop, Patch, Align, AlignMax, AlignOffset, AlignFill, Trap, Lock, Unlock,
		IACAStart, IACAEnd, Bundles, JCC, Loop, Jcxz, JmpShort, JmpNear, JneShort, JneNear, Extern, Store, Pointer, Delta, ULEB, SLEB, Section)
	e := Encoder{Layout: func(int, uint64, []Item) ([]byte, error) { return nil, nil }, Items: named}
	if err := e.validateItems(); err != nil || len(named) != len(layout.Kinds) || named[5] != Jne {
		t.Error(named, err)
	}
}

func TestAnItemHasEachOfItsFields(t *testing.T) {
	r, err := layout.ParseRequest("layout 64 0 extern:1:8192 label:2 delta:4:1:2 store:2:7 align-max:8:3 data:fc")
	if err != nil {
		t.Fatal(err)
	}
	want := []Item{
		{Kind: Extern, N: 1, Value: 8192}, {Kind: Label, N: 2}, {Kind: Delta, Width: 4, N: 1, Minus: 2},
		{Kind: Store, N: 2, Value: 7}, {Kind: AlignMax, Boundary: 8, N: 3}, {Kind: Data, Code: []byte{0xfc}},
	}
	var got []Item
	e := Encoder{Layout: func(_ int, _ uint64, items []Item) ([]byte, error) { got = items; return nil, nil }}
	e.layOut(r)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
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
	prepare(f, &target, modes, nil)
	if f.added != 2*added {
		t.Error("a second run under go test has no seeds")
	}
}

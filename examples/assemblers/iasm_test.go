package assemblers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cloudwego/iasm/expr"
	"github.com/cloudwego/iasm/x86_64"

	et "github.com/nopdiff/nopdiff/encoder/encodertest"
)

var iasm = et.Encoder{
	Modes:  []int{64},
	Layout: layOutWithIasm,
	Items:  []et.Kind{et.Op, et.Data, et.Label, et.Jmp, et.Jne, et.Call, et.Addr, et.Lock, et.Unlock, et.Align, et.AlignFill},
}

func layOutWithIasm(_ int, base uint64, items []et.Item) ([]byte, error) {
	p, labels := x86_64.DefaultArch.CreateProgram(), map[int]*x86_64.Label{}
	for _, it := range items {
		if it.Kind == et.Label {
			labels[it.N] = x86_64.CreateLabel(fmt.Sprint(it.N))
		}
	}
	for _, it := range items {
		switch it.Kind { // it adds nothing of its own, so a lock needs no call
		case et.Op, et.Data:
			p.Data(it.Code)
		case et.Label:
			p.Link(labels[it.N])
		case et.Jmp:
			p.JMP(labels[it.N])
		case et.Jne:
			p.JNE(labels[it.N])
		case et.Call:
			p.CALL(labels[it.N])
		case et.Addr:
			p.LEAQ(x86_64.Ref(labels[it.N]), x86_64.RAX)
		case et.Align:
			p.Align(uint64(it.Boundary), expr.Int(0x90))
		case et.AlignFill:
			p.Align(uint64(it.Boundary), expr.Int(int64(it.N)))
		}
	}
	return p.Assemble(uintptr(base)), nil
}

// When a jump becomes short and an alignment after it grows, v0.2.0 leaves jumps and padding with stale lengths, or panics.
func TestIasmMisplacesCodeAfterAlignment(t *testing.T) {
	expectFaults(t, iasm, "exact-length", "target-crash")
}

func iasmWithoutAlignment() et.Encoder {
	e := iasm
	e.Items = slices.DeleteFunc(slices.Clone(e.Items), func(k et.Kind) bool { return k == et.Align || k == et.AlignFill })
	return e
}

func TestIasmIsRightWithoutAlignment(t *testing.T) {
	if err := et.Check(iasmWithoutAlignment()); err != nil {
		t.Fatal(err)
	}
}

func FuzzIasm(f *testing.F) { et.Fuzz(f, iasmWithoutAlignment()) }

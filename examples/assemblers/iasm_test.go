package assemblers

import (
	"errors"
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
	Items: append(et.Conditions(), et.Op, et.Data, et.Label, et.Jmp, et.Jcxz, et.Call, et.Addr, et.Store,
		et.Pointer, et.Delta, et.Lock, et.Unlock, et.Align, et.AlignFill),
}

func layOutWithIasm(_ int, base uint64, items []et.Item) (code []byte, err error) {
	defer func() { // iasm reports an error by a panic with a message. Any other panic is a crash.
		switch p := recover().(type) {
		case nil:
		case string:
			err = errors.New(p)
		default:
			panic(p)
		}
	}()
	p := x86_64.DefaultArch.CreateProgram()
	labels := map[int]*x86_64.Label{}
	for _, it := range items {
		if it.Kind == et.Label {
			labels[it.N] = x86_64.CreateLabel(fmt.Sprint(it.N))
		}
	}
	branches := map[et.Kind]func(any) *x86_64.Instruction{
		"jo": p.JO, "jno": p.JNO, "jb": p.JB, "jae": p.JAE, "je": p.JE, "jne": p.JNE, "jbe": p.JBE, "ja": p.JA,
		"js": p.JS, "jns": p.JNS, "jp": p.JP, "jnp": p.JNP, "jl": p.JL, "jge": p.JGE, "jle": p.JLE, "jg": p.JG,
		et.Jmp: p.JMP, et.Call: p.CALL, et.Jcxz: p.JRCXZ,
	}
	numbers := map[int]func(*expr.Expr) *x86_64.Instruction{1: p.Byte, 2: p.Word, 4: p.Long, 8: p.Quad}
	for _, it := range items {
		switch label := labels[it.N]; it.Kind {
		case et.Lock, et.Unlock: // it adds nothing of its own
		case et.Op, et.Data:
			p.Data(it.Code)
		case et.Label:
			p.Link(label)
		case et.Addr:
			p.LEAQ(x86_64.Ref(label), x86_64.RAX)
		case et.Store:
			p.MOVL(int32(it.Value), x86_64.Ref(label))
		case et.Pointer:
			p.Quad(expr.Ref(label))
		case et.Delta:
			numbers[it.Width](expr.Ref(label).Sub(expr.Ref(labels[it.Minus])))
		case et.Align:
			p.Align(uint64(it.Boundary), expr.Int(0x90))
		case et.AlignFill:
			p.Align(uint64(it.Boundary), expr.Int(int64(it.N)))
		default:
			branches[it.Kind](label)
		}
	}
	return p.Assemble(uintptr(base)), nil
}

// When a jump becomes short and an alignment after it grows, v0.2.0 leaves jumps and padding with stale lengths, or panics.
func TestIasmMisplacesCodeAfterAlignment(t *testing.T) {
	expectFaults(t, iasm, "exact-length", "target-crash")
}

// A JRCXZ that does not reach its label dereferences nil.
func TestIasmCrashesOnADistantJrcxz(t *testing.T) {
	expectFaults(t, iasmWithout(et.Align, et.AlignFill), "target-crash")
}

func iasmWithout(kinds ...et.Kind) et.Encoder {
	e := iasm
	e.Items = slices.DeleteFunc(slices.Clone(e.Items), func(k et.Kind) bool { return slices.Contains(kinds, k) })
	return e
}

func TestIasmIsOtherwiseRight(t *testing.T) {
	e := iasmWithout(et.Align, et.AlignFill, et.Jcxz)
	e.Log = t.Log
	if err := et.Check(e); err != nil {
		t.Fatal(err)
	}
}

func FuzzIasm(f *testing.F) { et.Fuzz(f, iasmWithout(et.Align, et.AlignFill, et.Jcxz)) }

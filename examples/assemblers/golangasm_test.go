package assemblers

import (
	"fmt"
	"log"
	"testing"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"
	"github.com/twitchyliquid64/golang-asm/objabi"

	et "github.com/nopdiff/nopdiff/encoder/encodertest"
)

// golang-asm is Go 1.15's assembler, which has no alignment on x86, and pads jumps for the JCC erratum.
var golangAsm = et.Encoder{
	Layout: layOutWithGolangAsm,
	Items:  append(et.Conditions(), et.Op, et.Data, et.Label, et.Jmp, et.Loop, et.Jcxz),
}

var golangAsmBranches = map[et.Kind]obj.As{
	"jo": x86.AJOS, "jno": x86.AJOC, "jb": x86.AJCS, "jae": x86.AJCC, "je": x86.AJEQ, "jne": x86.AJNE, "jbe": x86.AJLS, "ja": x86.AJHI,
	"js": x86.AJMI, "jns": x86.AJPL, "jp": x86.AJPS, "jnp": x86.AJPC, "jl": x86.AJLT, "jge": x86.AJGE, "jle": x86.AJLE, "jg": x86.AJGT,
	et.Jmp: obj.AJMP, et.Loop: x86.ALOOP, et.Jcxz: x86.AJCXZQ,
}

// It gives up by log.Fatal, which would end the tests. A panic is a finding.
type panicking struct{}

func (panicking) Write(message []byte) (int, error) { panic(string(message)) }

func layOutWithGolangAsm(mode int, base uint64, items []et.Item) ([]byte, error) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(panicking{})
	// This is what its NewBuilder does, without the slow table of names that only a parser needs.
	arch := map[int]*obj.LinkArch{32: &x86.Link386, 64: &x86.Linkamd64}[mode]
	ctxt := obj.Linknew(arch)
	ctxt.Headtype = objabi.Hlinux
	var err error
	ctxt.DiagFunc = func(format string, args ...any) { err = fmt.Errorf(format, args...) }
	arch.Init(ctxt)
	prog := func(as obj.As) *obj.Prog { return &obj.Prog{Ctxt: ctxt, As: as} }
	first := prog(obj.ANOP)
	last := first
	add := func(p *obj.Prog) {
		last.Link = p
		last = p
	}
	addBytes := func(code []byte) {
		for _, value := range code {
			p := prog(x86.ABYTE)
			p.From = obj.Addr{Type: obj.TYPE_CONST, Offset: int64(value)}
			add(p)
		}
	}
	labels := map[int]*obj.Prog{}
	for _, it := range items {
		if it.Kind == et.Label {
			labels[it.N] = prog(obj.ANOP) // which has no bytes
		}
	}
	// A function starts on a multiple of 32, so these bytes take it to base, as far as its padding can tell.
	lead := make([]byte, base%32)
	addBytes(lead)
	for _, it := range items {
		switch it.Kind {
		case et.Op, et.Data:
			if it.Kind == et.Op && string(it.Code) == "\xfb" { // by name, so that it could know not to pad next
				add(prog(x86.ASTI))
				continue
			}
			addBytes(it.Code)
		case et.Label:
			add(labels[it.N])
		default:
			p := prog(golangAsmBranches[it.Kind])
			if it.Kind == et.Jcxz && mode == 32 {
				p.As = x86.AJCXZL
			}
			p.To.Type = obj.TYPE_BRANCH
			p.To.SetTarget(labels[it.N])
			add(p)
		}
	}
	function := &obj.LSym{Func: &obj.FuncInfo{Text: first}}
	arch.Assemble(ctxt, function, ctxt.NewProg)
	if err != nil {
		return nil, err
	}
	return function.P[len(lead):], nil
}

// It pads between STI and a jump, gives up on a chain in which 20 jumps make each
// other grow, and writes JCXZL in 32-bit mode with a prefix that makes it test CX.
func TestGolangAsm(t *testing.T) {
	expectFaults(t, golangAsm, "interrupt-shadow", "target-crash", "prefix-padding")
}

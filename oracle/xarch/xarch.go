// Package xarch is the oracle "x86asm": the decoder of golang.org/x/arch, on
// which the Go toolchain's disassembler is built. It needs nothing installed.
package xarch

import (
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/oracle"
)

// New returns x86asm as an oracle.
func New() oracle.Oracle { return decoder{x86asm.Decode} }

type decoder struct {
	decode func(code []byte, mode int) (x86asm.Inst, error)
}

var version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "golang.org/x/arch" {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return "unknown"
})

func (decoder) Info() oracle.Info { return oracle.Info{Name: "x86asm", Version: version()} }

func (d decoder) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i := range batch.Inputs {
		out[i] = d.judge(batch.Mode, batch.Inputs[i].Code())
	}
	return nil
}

func (d decoder) judge(mode oracle.Mode, code []byte) (result oracle.Result) {
	defer func() {
		if recover() != nil {
			result = oracle.Result{Status: oracle.Crashed}
		}
	}()
	inst, err := d.decode(code, int(mode))
	// For ENDBR64 or cut-off input x86asm gives the first byte alone, with Op 0 and no error.
	if err != nil || inst.Op == 0 {
		return oracle.Result{Status: oracle.Refused}
	}
	result = oracle.Result{Status: oracle.Accepted, Length: uint8(inst.Len)}
	switch {
	case inst.Op == x86asm.NOP:
		result.Class = oracle.Nop
	case inst.Op == x86asm.PAUSE:
		result.Class = oracle.Hint
	case inst.Op == x86asm.XCHG && inst.Opcode>>24 == 0x90 && inst.Args[0] != inst.Args[1]:
		result.Class = oracle.Other
	}
	return result
}

func (d decoder) Describe(mode oracle.Mode, code []byte) (text string) {
	defer func() { _ = recover() }()
	inst, err := d.decode(code, int(mode))
	if err != nil || inst.Op == 0 {
		return ""
	}
	return x86asm.IntelSyntax(inst, 0, nil)
}

func (decoder) Close() error { return nil }

// Package llvm is the oracle "llvm": the disassembler behind llvm-mc,
// llvm-objdump and LLDB, loaded at run time from libLLVM.
//
// LLVM gives some prefixes, such as a leading LOCK, as instructions of their
// own. They are joined to the instruction that follows, as a reader would.
package llvm

import (
	"fmt"
	"strings"
	"sync"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/disasm"
	"github.com/nopdiff/nopdiff/oracle/internal/native"
)

// libraryNames lists the newest release first. The pattern changed with release 18.
func libraryNames() (names []string) {
	for major := 30; major >= 11; major-- {
		pattern := "libLLVM.so.%d.1"
		if major < 18 {
			pattern = "libLLVM-%d.so.1"
		}
		names = append(names, fmt.Sprintf(pattern, major), fmt.Sprintf("libLLVM-%d.so", major))
	}
	return append(names, "libLLVM.so", "libLLVM.dylib")
}

// triples are by mode/32.
var triples = [3]string{"i386-unknown-unknown-code16", "i386-unknown-unknown", "x86_64-unknown-unknown"}

// otherSyntax is LLVMDisassembler_Option_AsmPrinterVariant, which selects Intel syntax.
const otherSyntax = 4

type decoder struct {
	library *native.Library
	version string
	loop    native.Loop
	joined  []byte

	// What the library reads and writes.
	numbers [3]uint32
	line    [256]byte
}

// opening guards LLVM's registry of targets, which has no lock.
var opening sync.Mutex

// Open loads LLVM from path, or the newest of the system's if path is empty.
func Open(path string) (oracle.Oracle, error) {
	initializers := []string{"LLVMInitializeX86TargetInfo", "LLVMInitializeX86TargetMC", "LLVMInitializeX86Disassembler"}
	library, err := native.Load(path, libraryNames(),
		append(initializers, "LLVMCreateDisasm", "LLVMSetDisasmOptions", "LLVMDisasmInstruction", "LLVMDisasmDispose")...)
	if err != nil {
		return nil, err
	}
	d := &decoder{library: library}
	d.version = d.readVersion()
	d.loop.Func, d.loop.Args[4], d.loop.Args[5] = library.Func("LLVMDisasmInstruction"), native.Address(&d.line), uintptr(len(d.line))
	d.loop.CodeAt, d.loop.SizeAt, d.loop.Output = &d.loop.Args[1], &d.loop.Args[2], (*[native.OutputBytes]byte)(d.line[:])

	opening.Lock()
	defer opening.Unlock()
	for _, initialize := range initializers {
		library.Call(initialize)
	}
	for i, triple := range triples {
		copy(d.line[:], triple+"\x00")
		d.loop.Handles[i] = library.Call("LLVMCreateDisasm", native.Address(&d.line), 0, 0, 0, 0)
		if d.loop.Handles[i] == 0 || int32(library.Call("LLVMSetDisasmOptions", d.loop.Handles[i], otherSyntax)) == 0 {
			d.Close()
			return nil, fmt.Errorf("%s has no disassembler for %s", library.Path, triple)
		}
		native.Hold(d.loop.Handles[i])
	}
	return d, nil
}

func (d *decoder) readVersion() string {
	if get := "LLVMGetVersion"; d.library.Need(get) == nil {
		d.library.Call(get, native.Address(&d.numbers[0]), native.Address(&d.numbers[1]), native.Address(&d.numbers[2]))
		return fmt.Sprintf("%d.%d.%d", d.numbers[0], d.numbers[1], d.numbers[2])
	}
	// Before release 16 there is only llvm::LTOCodeGenerator::getVersionString.
	if get := "_ZN4llvm16LTOCodeGenerator16getVersionStringEv"; d.library.Need(get) == nil {
		if _, version, ok := strings.Cut(native.String(d.library.Call(get)), "version "); ok {
			return version
		}
	}
	return "unknown"
}

func (d *decoder) Info() oracle.Info { return oracle.Info{Name: "llvm", Version: d.version} }

func (d *decoder) Judge(batch oracle.Batch, out []oracle.Result) error {
	for i, reply := range d.loop.Each(batch) {
		code := batch.Inputs[i].Code()
		length, text := int(reply.Value), native.Text(reply.Output[:])
		if length > len(code) {
			length = 0
		} else if length > 0 && disasm.OnlyPrefixes(code[:length], batch.Mode) {
			length, text = d.join(batch.Mode, code, length, text)
		}
		out[i] = disasm.Result(text, code[:length])
	}
	return nil
}

// join decodes on from some prefixes, whose length and text it is given, to
// the end of an instruction. The length is 0 if there is none.
func (d *decoder) join(mode oracle.Mode, code []byte, length int, text []byte) (int, []byte) {
	d.joined = append(d.joined[:0], text...)
	for disasm.OnlyPrefixes(code[:length], mode) {
		more := int(d.loop.One(mode, code[length:]))
		if more == 0 || more > len(code)-length {
			return 0, nil
		}
		length += more
		d.joined = append(append(d.joined, ' '), native.Text(d.line[:])...)
	}
	return length, d.joined
}

func (d *decoder) Describe(mode oracle.Mode, code []byte) string {
	in := oracle.NewInput(code)
	_, text := d.join(mode, in.Code(), 0, nil)
	return disasm.Tidy(text)
}

func (d *decoder) Close() error {
	for i, context := range d.loop.Handles {
		if context != 0 {
			d.library.Call("LLVMDisasmDispose", context)
			d.loop.Handles[i] = 0
		}
	}
	return nil
}

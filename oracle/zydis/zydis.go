// Package zydis is the oracle "zydis": the Zydis decoder, release 4, loaded at
// run time from its shared library. It decodes the instruction sets that Zydis
// does by default.
package zydis

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/disasm"
	"github.com/nopdiff/nopdiff/oracle/internal/native"
)

var libraryNames = []string{
	"libZydis.so.4.1", "libZydis.so.4.0", "libZydis.so.4", "libZydis.so",
	"libZydis.4.1.dylib", "libZydis.4.0.dylib", "libZydis.dylib",
}

// From Zydis's headers. The offsets are those of ZydisDecodedInstruction.
const (
	mnemonicAt        = 4
	lengthAt          = 8
	visibleOperandsAt = 25
	styleIntel        = 1
	minimalMode       = 0
	errorBit          = 1 << 31 // of a ZyanStatus
)

// These are ZYDIS_MACHINE_MODE_LONG_COMPAT_16, LONG_COMPAT_32 and LONG_64, and the ZydisStackWidth of each.
func machineMode(mode oracle.Mode) uintptr { return uintptr(2 - mode/32) }
func stackWidth(mode oracle.Mode) uintptr  { return uintptr(mode / 32) }

func failed(status uintptr) bool { return status&errorBit != 0 }

type decoder struct {
	disasm.Numbered
	library *native.Library
	version string

	// What the library reads and writes. Minor releases change the sizes of
	// these structures, so each has at least twice the room that it needs.
	decoders    [3][64]byte // by mode/32
	minimal     [3][64]byte // the same, but skipping what follows validity, length and mnemonic
	instruction [1024]byte
	operands    [2048]byte
	formatter   [2048]byte
	line        [256]byte
	one         oracle.Input
}

// Open loads Zydis from path, or from the system's libraries if path is empty.
func Open(path string) (oracle.Oracle, error) {
	library, err := native.Load(path, libraryNames, "ZydisGetVersion")
	if err != nil {
		return nil, err
	}
	v := uint64(library.Call("ZydisGetVersion"))
	d := &decoder{library: library, version: fmt.Sprintf("%d.%d.%d", v>>48, uint16(v>>32), uint16(v>>16))}
	if v>>48 != 4 {
		return nil, fmt.Errorf("%s is Zydis %s, and only version 4 is supported", library.Path, d.version)
	}
	if err := library.Need("ZydisDecoderInit", "ZydisDecoderEnableMode", "ZydisDecoderDecodeInstruction", "ZydisDecoderDecodeFull",
		"ZydisFormatterInit", "ZydisFormatterFormatInstruction", "ZydisMnemonicGetString"); err != nil {
		return nil, err
	}
	for i, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		if failed(library.Call("ZydisDecoderInit", native.Address(&d.decoders[i]), machineMode(mode), stackWidth(mode))) {
			return nil, fmt.Errorf("%s cannot decode %d-bit code", library.Path, mode)
		}
		d.minimal[i], d.Handles[i] = d.decoders[i], native.Address(&d.minimal[i])
		library.Call("ZydisDecoderEnableMode", d.Handles[i], minimalMode, 1)
	}
	if failed(library.Call("ZydisFormatterInit", native.Address(&d.formatter), styleIntel)) {
		return nil, fmt.Errorf("%s cannot print Intel syntax", library.Path)
	}
	d.Func, d.Args[4] = library.Func("ZydisDecoderDecodeInstruction"), native.Address(&d.instruction)
	d.CodeAt, d.SizeAt, d.Output = &d.Args[2], &d.Args[3], (*[native.OutputBytes]byte)(d.instruction[:])
	d.StatusBits, d.Refusal, d.IDAt, d.LengthAt = errorBit, errorBit, mnemonicAt, lengthAt
	d.Text = d.text
	d.Name = func(id uint16) string { return native.String(library.Call("ZydisMnemonicGetString", uintptr(id))) }

	// Zydis promises no layout from one minor release to the next.
	probe := []byte{0x0f, 0x1f, 0x00}
	if r, _ := oracle.JudgeOne(d, oracle.Mode64, probe); r.Length != 3 || r.Class != oracle.Nop {
		return nil, fmt.Errorf("%s is Zydis %s, whose answers cannot be read: % x gives %q", library.Path, d.version, probe, r)
	}
	return d, nil
}

func (d *decoder) Info() oracle.Info { return oracle.Info{Name: "zydis", Version: d.version} }

func (d *decoder) text(mode oracle.Mode, code []byte) []byte {
	d.one = oracle.NewInput(code)
	instruction, operands := native.Address(&d.instruction), native.Address(&d.operands)
	if failed(d.library.Call("ZydisDecoderDecodeFull", native.Address(&d.decoders[mode/32]),
		native.Address(&d.one), uintptr(d.one.Len), instruction, operands)) {
		return nil
	}
	const runtimeAddress, userData = 0, 0
	if failed(d.library.Call("ZydisFormatterFormatInstruction", native.Address(&d.formatter), instruction, operands,
		uintptr(d.instruction[visibleOperandsAt]), native.Address(&d.line), uintptr(len(d.line)), runtimeAddress, userData)) {
		return nil
	}
	return native.Text(d.line[:])
}

func (*decoder) Close() error { return nil }

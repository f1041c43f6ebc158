package scan

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func scanContent(t testing.TB, options Options, content []byte) *report.Report {
	t.Helper()
	options.Stdin = bytes.NewReader(content)
	return scanFiles(t, options, "-")
}

// packed gives the bytes of some values of fixed size, in a row.
func packed(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, binary.LittleEndian, value)
	}
	return data
}

func TestProofAndGuessInDumps(t *testing.T) {
	// The last byte is no instruction, so these are followed and not swept.
	const fault, end = " 0000 4889f8 c3", " 06"
	for _, test := range []struct{ name, code, want string }{
		{"from the entry", "b001" + fault, "zero-fill@2"},
		{"along a jump", "eb01 c3 b001" + fault, "zero-fill@5"},
		{"into a callee", "e801000000 c3 b001" + fault, "zero-fill@8"},
		{"not past a call", "ffd0 53" + fault, "(zero-fill@3)"},
		{"unless usual code follows it", "ffd0 85c0" + fault, "zero-fill@4"},
		{"nor to what nothing leads to", "c3 4889f8" + fault, "(zero-fill@4)"},
		{"unless more of it is usual", "c3 4889f8 4889d6" + fault, "zero-fill@7"},
		{"weak evidence that does not last", "ffe7 4889f8 001e" + fault, "(zero-fill@7)"},
		{"dead code after a trap, which runs into fill", "90 ffd0 cc 488be5 5d cccccccccccccccc 488bd5 488b4ad8 c3", "(trap-fill@8)"},
		{"a zero before a function that only later code calls", "e800100000 0f1f00 00 53 4c8b0f 5b c3 4889f8 4889d6 e8efffffff c3", ""},
		{"the same after a return", "c3 00 554889e5 5d c3 4889f8 4889d6 e8efffffff c3", ""},
		{"zeros between a call by name and the next function", "e800100000 000000 4885ff c3", ""},
		{"overlapping code after trap fill", "eb02 cccc f6c3cc 0faee8 ebf9", "(branch-target@10)"},
	} {
		r := scanCode(t, Options{}, testenv.Hex(test.code+end))
		if got := summary(r); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestFillThatMayFollowAFunctionIsANote(t *testing.T) {
	const unread = "e8fb0f0000 85c0 e8f40f0000 85c0 e8ed0f0000 85c0 e8e60f0000 " // four calls of one function outside the dump
	for _, test := range []struct{ name, code, want string }{
		{"fill after a call whose callee cannot be read", unread + "cccccccc 4889f8 4889d6 c3", "(trap-fill@26)"},
		{"zeros there", unread + "00000000 4889f8 4889d6 c3", "(zero-fill@26)"},
		{"fill after a callee that is seen to return", "e820000000 85c0 e819000000 85c0 e812000000 85c0 e80b000000 cccccccc 4889f8 4889d6 c3 c3", "trap-fill@26"},
		{"fill after a branch, before code that may start a function", "0fbae00c 7308 cccccccc 84db 7400 31c0 c3", "(trap-fill@6)"},
	} {
		if got := summary(scanCode(t, Options{}, testenv.Hex(test.code))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

// A heading says where a function starts. In a stripped program, many more may follow it.
func TestAListingStatesNoEndOfAFunction(t *testing.T) {
	listing, address := "a.out:     file format elf64-x86-64\n\nDisassembly of section .text:\n\n0000000000001000 <.text>:\n", 0x1000
	for code := range strings.FieldsSeq("e8fb0f0000 85c0 e8f40f0000 85c0 e8ed0f0000 85c0 e8e60f0000 cc cc cc cc 4889f8 4889d6 c3") {
		listing += fmt.Sprintf("    %x:\t%-21s\tret\n", address, fmt.Sprintf("% x", testenv.Hex(code)))
		address += len(code) / 2
	}
	if got := summary(scanContent(t, Options{}, []byte(listing))); got != "(trap-fill@4122)" {
		t.Errorf("got %q", got)
	}
}

// The jumps of a long dump are not kept in a list.
func TestStaleJumpsOfALongDump(t *testing.T) {
	stale, right := testenv.Hex("7405 0f1f4000 b801000000"), bytes.Repeat(testenv.Hex("7400 31c0 4889f8"), 50_000)
	r := scanCode(t, Options{}, slices.Concat(stale, right, stale, right, stale, []byte{0xc3}))
	if summary(r) != "branch-target@0" || r.Findings[0].Count != 3 {
		t.Errorf("got %s: %+v", summary(r), r.Findings)
	}
}

func TestAGuessSaysSoAndFailsOnRequest(t *testing.T) {
	code := testenv.Hex("c3 4889f8 0000 4889f8 c3")
	if r := scanCode(t, Options{}, code); len(r.Notes) != 1 || !strings.HasSuffix(r.Notes[0].Message, "unless these bytes are data") {
		t.Errorf("got %+v", r.Notes)
	}
	if got := summary(scanCode(t, Options{Rules: rules.Options{FailOn: []string{"zero-fill"}}}, code)); got != "zero-fill@4" {
		t.Errorf("with FailOn: got %q", got)
	}
}

// Each right program is of a kind that Linux or OpenSSL has, and is followed by its faulty twin.
func TestProofAndGuessInPrograms(t *testing.T) {
	const fill = "; .p2align 4, 0xcc; "
	const callers = "function g; call h; inc %eax; call h; inc %eax; ret; end g; function f; call h" + fill + "ret; end f; "
	const overlap = "function f; .byte 0xf6; %s: ret; int3; nop; jmp %[1]s; end f"
	const constants = "function f; ret; end f; .p2align 4; table: .fill 8, 4, 0x5a827999; .fill 8, 4, 0x6ed9eba1; function g; ret; end g"
	for _, test := range []struct{ name, source, want string }{
		{"a callee that ends in UD2", callers + "function h; call *%rdi; ud2; end h", ""},
		{"one that leaves by a jump", callers + "function h; jmp *%rdi; end h", "trap-fill in f x1"},
		{"zeros after a callee that ends in UD2", "function f; jz 1f; call h; .zero 3; 1: ret; end f; function h; ud2; end h", ""},
		{"after one that returns", "function f; jz 1f; call h; .zero 3; 1: ret; end f; function h; ret; end h", "zero-fill in f x1"},
		{"unusual code after a call in a stated function", "function f; call *%rdi; cmp 12(%rsp), %r13d; jae f; .zero 3; ret; end f", "zero-fill in f x1"},
		{"a jump to a named place inside an instruction", fmt.Sprintf(overlap, "thunk"), ""},
		{"to a place with no name", fmt.Sprintf(overlap, ".Lthunk"), "branch-target in f x1"},
		{"a named word before trap fill", "selector: .word 0x18" + fill + "entry: mov %rdi, %rax; ret", ""},
		{"named code before it", "start: xor %eax, %eax" + fill + "1: dec %eax; jnz 1b; ret", "trap-fill in start x1"},
		{"a jump to a function that only traps", "function f; jmp .Ltrap; end f" + fill + ".Ltrap: int3" + fill + "function g; ret; end g", ""},
		{"a named pointer that reads as a call", "function f; ret; end f; pointer: .quad 0xbe8, 0; .byte 0x5a; .zero 8; .byte 6", ""},
		{"a name on trap fill", "function f; ret; end f; int3; int3; boundary:" + fill + "function g; ret; end g", ""},
		{"named constants that read as jumps", "function long; .rept 50; mov %rdi, %rax; .endr; ret; end long; " + constants, ""},
	} {
		if got := linked(t, test.source); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

// machO makes a library that has no symbols, and lists where each of its functions starts.
func machO(functions ...string) []byte {
	const codeAt, commandsSize, loadFunctionStarts, pureInstructions = 256, 168, 0x26, 0x80000400
	var code, starts []byte
	distance := codeAt
	for _, function := range functions {
		starts = binary.AppendUvarint(starts, uint64(distance))
		distance = len(testenv.Hex(function))
		code = append(code, testenv.Hex(function)...)
	}
	size := uint64(codeAt + len(code))
	segment := macho.Segment64{Cmd: macho.LoadCmdSegment64, Len: commandsSize - 16, Memsz: size, Filesz: size, Nsect: 1}
	section := macho.Section64{Addr: codeAt, Size: uint64(len(code)), Offset: codeAt, Flags: pureInstructions}
	copy(segment.Name[:], "__TEXT")
	copy(section.Name[:], "__text")
	file := make([]byte, codeAt)
	copy(file, packed(macho.FileHeader{Magic: macho.Magic64, Cpu: macho.CpuAmd64, Type: macho.TypeDylib, Ncmd: 2, Cmdsz: commandsSize}, uint32(0),
		segment, section, [4]uint32{loadFunctionStarts, 16, uint32(size), uint32(len(starts))}))
	return append(append(file, code...), starts...)
}

func TestListedStartIsAFact(t *testing.T) {
	for _, test := range []struct {
		functions []string
		want      string
	}{
		{[]string{"50 ffd0 00", "554889e5 5d c3", "e8f5ffffff c3"}, "(zero-gap@259)"},
		{[]string{"31c0 ffd0 00", "4885ff 53 5b c3"}, ""},
		{[]string{"31c0 31d2 ffd0 0000", "4885ff c3"}, ""},
		{[]string{"31c0 31d2 ffd0 0000 4885ff c3"}, "zero-fill@262"},
		{[]string{"c3", "53 0000 5b c3"}, "zero-fill@258"},
		{[]string{"c3", "01000000 02000000 03000000", "c3"}, ""},
	} {
		if got := summary(scanContent(t, Options{}, machO(test.functions...))); got != test.want {
			t.Errorf("%q: got %q, want %q", test.functions, got, test.want)
		}
	}
}

// jitdump loads each function under the name with its number.
func jitdump(name string, functions ...[]byte) []byte {
	file := packed([]byte("DTiJ"), [5]uint32{1, 40, 62}, [2]uint64{})
	for i, code := range functions {
		rest, address := append(fmt.Appendf(nil, "%s%d\x00", name, i), code...), uint64(0x7f0000000000+64*i)
		file = append(file, packed([6]uint32{0, uint32(56 + len(rest))}, [4]uint64{address, address, uint64(len(code)), uint64(i)}, rest)...)
	}
	return file
}

func TestMarkersOfCPython(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	trampolines := [][]byte{testenv.Hex("87c0 c3 0000000000")}
	for range 4000 {
		marker := packed(random.Uint64() >> 16)
		trampolines = append(trampolines, marker, append(testenv.Hex("554889"), marker...))
	}
	if r := scanContent(t, Options{}, jitdump("py::f", trampolines...)); len(r.Findings)+len(r.Errors) > 0 {
		t.Errorf("got %s", summary(r))
	}
	if r := scanContent(t, Options{}, jitdump("py::f", testenv.Hex("8d7600 c3 c0176c225c470000"))); len(r.Findings) != 1 {
		t.Errorf("a fault before the marker gives %q", summary(r))
	}
}

func TestJITCodeThatRunsOffItsEnd(t *testing.T) {
	for code, findings := range map[string]int{"4889f8 4889d6 0000": 0, "4889f8 0000 06 c3": 0, "4889f8 0000 c3": 1, "4889f8 0000 74f9 0000": 1} {
		if r := scanContent(t, Options{}, jitdump("f", testenv.Hex(code))); len(r.Findings) != findings || findings == 1 && r.Findings[0].Count != 1 {
			t.Errorf("%s: got %q, want %d findings", code, summary(r), findings)
		}
	}
}

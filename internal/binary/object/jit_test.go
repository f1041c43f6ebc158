package object

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func words(size int, values ...uint64) string {
	var out []byte
	for _, v := range values {
		out = binary.LittleEndian.AppendUint64(out, v)[:len(out)+size]
	}
	return string(out)
}

func jitdump(machine uint64, records ...string) string {
	return jitdumpMagic + words(4, 1, 48, machine, 0, 0) + words(8, 0, 0, 0) + strings.Join(records, "")
}

func record(kind uint64, body string) string {
	return words(4, kind, uint64(16+len(body)), 0, 0) + body
}

func load(index, address uint64, name, code, padding string) string {
	return record(0, words(8, 0, address, address, uint64(len(code)), index)+name+"\x00"+code+padding)
}

func move(index, to uint64) string { return record(1, words(8, 0, to, 0, to, 0, index)) }

// describe gives the format, then each section as SYMBOL@ADDRESS=CODE with its data and relocations.
func describe(o *Object, err error) string {
	if err != nil {
		return err.Error()
	}
	text := o.Format + ":"
	err = o.EachPart(func(part *Object) error {
		for _, s := range part.Sections {
			text += fmt.Sprintf(" %s@%x=%x", s.Symbol(0), s.Address, s.Code)
			if len(s.Data)+len(s.Relocations) > 0 {
				text += fmt.Sprint(s.Data, s.Relocations)
			}
		}
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return text
}

var (
	loadF    = load(7, 0x10000, "f", "\x90\xc3", "")
	jitdumps = []struct{ name, content, want string }{
		{"one address twice", jitdump(62, loadF, record(2, "lines"), record(99, ""), load(8, 0x10000, "g", "\xc3", "\x00\x00"), record(3, "")), "jitdump, 64-bit: f@10000=90c3 g@10000=c3"},
		{"moved, and empty", jitdump(3, loadF, load(8, 0, "g", "", ""), move(7, 0x20000), move(8, 1)), "jitdump, 32-bit: f@20000=90c3"},
		{"a padded name", jitdump(62, record(0, words(8, 0, 16, 16, 2, 0)+"f\x00\x00\x00\x90\xc3")), "jitdump, 64-bit: f@10=90c3"},
		{"a jump table", jitdump(3, load(0, 0x10000, "f", "\x90\xc3"+words(4, 0x10000, 0x10001), "")), "jitdump, 32-bit: f@10000=90c30000010001000100[{2 10}] []"},
		{"cut in a record", jitdump(62, loadF, loadF[:50]), "jitdump, 64-bit, cut off at byte 108: f@10000=90c3"},
		{"cut in a record's header", jitdump(62, loadF, loadF[:5]), "jitdump, 64-bit, cut off at byte 108: f@10000=90c3"},
		{"grown by zeros", jitdump(62, loadF, strings.Repeat("\x00", 99)), "jitdump, 64-bit, cut off at byte 108: f@10000=90c3"},
		{"a hole", jitdump(62, words(8, 0, 0), loadF), "f: corrupt jitdump: the record at offset 48 has the impossible size 0"},
		{"a move of nothing", jitdump(62, move(1, 0)), "f: corrupt jitdump: the record at offset 48 moves function 1, which no record has loaded"},
		{"too much code", jitdump(62, record(0, words(8, 0, 0, 0, 9, 0)+"f\x00")), "f: corrupt jitdump: the record at offset 48 is too short for its name and 9 bytes of code"},
		{"foreign", jitdump(183), "f: not x86 code: it is a jitdump for the architecture AARCH64"},
	}
)

func TestJitdump(t *testing.T) {
	for _, test := range jitdumps {
		if got := describe(readOne("f", reader(test.content))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func FuzzJitdump(f *testing.F) {
	for _, test := range jitdumps {
		f.Add(test.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if o := new(Object); o.readJitdump(reader(content)) == nil {
			if err := o.EachPart(func(part *Object) error { checkSpans(t, part); return nil }); err != nil {
				t.Errorf("a file that was checked gives %v", err)
			}
		}
	})
}

const (
	elf32Heading = "a.o:     file format elf32-i386\nDisassembly of section .text:\n00000000 <f>:\n"
	hotSpotStart = "Compiled method (c1)  33  1  3  B::f (1 bytes)\n[Constant Pool]\n  0x00007f0000000f00:   0x00000000\n[MachCode]\n"
)

var listings = []struct {
	name       string
	mode       oracle.Mode
	text, want string
}{
	{"wrapped, with zeros left out", 64, elf32Heading + " 0:\t66 0f \tnopw\n 2:\t1f 00 \n\t...\n 6:\tc3 \tret\n", "listing, 32-bit: f@0=660f1f000000c3"},
	{"wrapped before the code of a space", 0, elf32Heading + " 0:\t3c \tcmp\n 1:\t20 \n", "listing, 32-bit: f@0=3c20"},
	{"with arrows", 0, elf32Heading + " 0:\t/-- eb 00 \tjmp 2\n 2:\t\\-> 66 \tnop\n 3:\t|   90 \n", "listing, 32-bit: f@0=eb006690"},
	{"in colour", 0, elf32Heading + " 0:\t\x1b[38;5;194m|\x1b[0m c3 \t\x1b[33mret\x1b[0m\n", "listing, 32-bit: f@0=c3"},
	{"with file offsets", 0, "00000000 <g> (File Offset: 0x34):\n 0:\tc3 \tret\n", "listing, 64-bit: g@0=c3"},
	{
		"translated", 0, "a.o:     sorte du fichier elf32-i386\nContenu de .text\u00a0:\n00000000 <f>:\nvoir plus bas:\n 0:\tc3 \tret\n" +
			"Contenu de .rodata\u00a0:\n00000000 <t> (rang: 0x34):\n 0:\t00 00 \tadd\n", "listing, 32-bit: f@0=c3",
	},
	{"16-bit", 16, elf32Heading + " 0:\tc3 \tret\n", "listing, 16-bit: f@0=c3"},
	{"with source, and a gap", 0, elf32Heading + "int f() {\n 0:\t90 \tnop\n}\n 9:\tc3 \tret\n", "listing, 32-bit: f@0=90 @9=c3"},
	{"a call that is not yet linked", 0, elf32Heading + " 0:\te8 fc ff ff ff \tcall 1 <f+0x1>\n", "listing, 32-bit: f@0=e8fcffffff[] [1]"},
	{"with -r", 0, elf32Heading + " 0:\tb8 00 00 00 00 \tmov $0x0,%eax\n\t1: R_386_32\tg\n", "listing, 32-bit: f@0=b800000000[] [1]"},
	{"with -wr", 0, elf32Heading + " 0:\tb8 00 00 00 00 \tmov $0x0,%eax\t1: R_386_32\tg\n", "listing, 32-bit: f@0=b800000000[] [1]"},
	{"data", 0, elf32Heading + " 0:\t00 41     .A\nDisassembly of section .rodata:\n 0:\t00 00 \tadd\n", "listing, 32-bit: f@0=0041[{0 2}] []"},
	{"no bytes", 0, elf32Heading + " 0:\tnop\n", `line 4, column 4: "nop" is in a dump, or a listing without bytes`},
	{"a damaged row", 0, elf32Heading + " 0:\t90 1g\n", `line 4, column 7: "1g"`},
	{"foreign", 0, "a.o: file format elf64-littleaarch64\n 0:\td503201f \tnop\n", "not x86 code"},
	{"gdb", 0, "Dump of assembler code for function f:\n=> 0x08049000 <+0>:\t55\tpush   %ebp\nEnd of assembler dump.\n", "listing, 32-bit: f@8049000=55"},
	{"rows alone", 0, "401000: 8d 76 00  lea 0x0(%rsi),%esi\r\n", "listing, 64-bit: @401000=8d7600"},
	{"rows among hex", 0, "401000: 90  nop\nc3\n", ErrUnknown.Error()},
	{"hex", 0, "# f:\n31c0 0f1f00 c3\n", ErrUnknown.Error()},
	{
		"V8", 0, "name = f\nInstructions (size = 9)\n0x7f0000001000     0  c3     retl\n0x7f0000001001     1  7f0000001000   jump table entry 0\n\n" +
			"Safepoints (entries = 1)\n0x7f0000001001     1  0010  slots\n", "V8 listing, 64-bit: f@7f0000001000=c300100000007f0000[{1 9}] []",
	},
	{"V8 for ia32", 64, "0x4a001000     0  55     push ebp\n", "V8 listing, 32-bit: @4a001000=55"},
	{"V8 for Arm", 0, "0x7f0000001000     0  d503201f     nop\n", "not x86 code"},
	{
		"HotSpot", 0, hotSpotStart + "  0x00007f0000001000: ;   {poll}\n  0x00007f0000001000: 9090 6690 | 9090 9090 \n42\n  0x00007f0000001008: c3 \n[/MachCode]\n",
		"HotSpot listing, 64-bit: B::f@7f0000001000=9090669090909090c3",
	},
	{
		"output inside a row", 0, hotSpotStart + "  0x00007f0000001000: 9090 6690 | 2.5\n9090 9090 \n  0x00007f0000001008: c3 \n",
		"HotSpot listing, 64-bit, rows missing in 1 of 1 functions: @7f0000001000=90906690c3[{0 5}] []",
	},
	{"hsdis", 0, hotSpotStart + "  0x00007f0000001000:   add %eax,%eax\n", "the HotSpot listing has no bytes"},
}

func TestListing(t *testing.T) {
	for _, test := range listings {
		objects, err := ReadListing("f", strings.NewReader(test.text), test.mode)
		got := describe(append(objects, nil)[0], err)
		if got != test.want && (err == nil || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func FuzzListing(f *testing.F) {
	for _, test := range listings {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, _ := ReadListing("f", strings.NewReader(text), 0)
		for _, o := range objects {
			checkSpans(t, o)
		}
	})
}

func FuzzBigCOFF(f *testing.F) {
	f.Add("\x00\x00\xff\xff\x02\x00\x64\x86" + strings.Repeat("\x00", 36) + words(4, 1, 98, 1) +
		".text\x00\x00\x00" + words(4, 0, 0, 2, 96, 0, 0, 0, 0x20) + "\x90\xc3" + "f\x00\x00\x00\x00\x00\x00\x00" + words(4, 0, 1, 0x20))
	f.Fuzz(func(t *testing.T, content string) {
		if from := newSource("f", reader(content)); readBigCOFF(from) == nil {
			checkSpans(t, from.Object)
		}
	})
}

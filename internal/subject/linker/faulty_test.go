package linker_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/rules"
)

// A wrapper is GNU ld with something changed. The test binary acts as one when it is started under its name.
type wrapper struct {
	name    string
	request string      // of the default check, on which it shows
	breaks  *rules.Rule // or nil, if what it writes is right too

	from, to string // bytes in the code of the output; ".." is any byte, and in to keeps it, and "+1" adds one
	flag     string // for ld
	object   func(path string) error
	output   func(*elf.File, []byte) // edits the headers or the tables of a 64-bit file
	stops    func(source []byte)     // instead of linking
}

const (
	threadPointer = "64 48 8b 04 25 00 00 00 00 "
	field         = " .. .. .. .. "
)

var wrappers = []wrapper{
	{name: "call-with-66", request: "64 0 got:call:local", breaks: rules.SameEffect, from: "f4 67 e8", to: ".. 66 .."},
	{name: "call-with-lock", request: "32 0 got:call:ebx:local", breaks: rules.SameEffect, from: "f4 67 e8", to: ".. f0 .."},
	{name: "call-off-by-one", request: "64 0 got:call:local", breaks: rules.SameEffect, from: "f4 67 e8 ..", to: ".. .. .. +1"},
	{name: "nop-without-new-distance", request: "64 0 got:jmp:local", breaks: rules.SameEffect, from: "f4 e9" + field + "90", to: ".. 90 e9 00 00 00 00"},
	{name: "zero-after-jump", request: "64 0 got:jmp:local", breaks: rules.SameEffect, from: "f4 e9" + field + "90", to: ".. .." + field + "00"},
	{name: "rex-r-stays", request: "64 0 got:add:r9:local", breaks: rules.SameEffect, from: "49 81 c1", to: "4c .. .."},
	{name: "sbb-for-adc", request: "64 0 got:adc:rax:local", breaks: rules.SameEffect, from: "48 81 d0", to: ".. .. d8"},
	{name: "narrow-test", request: "64 0 got:test:rax:local", breaks: rules.SameEffect, from: "48 f7 c0", to: "40 .. .."},
	{name: "load-for-lea", request: "64 0 link:pie got:mov:rax:local", breaks: rules.SameEffect, from: "f4 48 8d 05", to: ".. .. 8b .."},
	{name: "gs-for-fs", request: "64 0 tls:gd:local op:c3", breaks: rules.SameEffect, from: threadPointer + "48 8d", to: "65"},
	{name: "cut-off-nop", request: "64 0 tls:gd-large:rbx:local op:c3", breaks: rules.SameEffect, from: "48 8d 80" + field + "66 0f 1f 44", to: ".. .. .." + field + ".. .. .. 84"},
	{name: "call-left", request: "64 0 tls:desc:local op:c3", breaks: rules.SameEffect, from: "48 c7 c0" + field + "66 90", to: ".. .. .." + field + "ff 10"},
	{name: "prefix-after-rex", request: "64 0 tls:ld:local op:c3", breaks: rules.SameEffect, from: "66 66 66 64 48 8b", to: "66 66 64 48 66 .."},
	{name: "filler-that-moves", request: "32 0 tls:ld:local op:c3", breaks: rules.SameEffect, from: "90 8d 74 26 00", to: ".. .. 7c"},
	{name: "r12-by-lea", request: "64 0 tls:ie-add:r12:local op:c3", breaks: rules.SameEffect, from: "49 81 c4", to: "4d 8d a4"},
	{name: "always-ebx", request: "32 0 link:dynamic tls:gd-got:ecx:imported op:c3", breaks: rules.SameEffect, from: "65 a1 00 00 00 00 2b 81", to: ".. .." + field + ".. 83"},
	{name: "wrong-slot", request: "64 0 link:dynamic tls:gd:imported op:c3", breaks: rules.SameEffect, from: threadPointer + "48 03 05 ..", to: threadPointer + ".. .. .. +1"},
	{name: "short-padding-in-library", request: "64 0 link:shared tls:gd:global op:c3", breaks: rules.SameEffect, from: "66 66 48 e8", to: "66 48 66"},
	{name: "binds-early", request: "64 0 link:shared got:call:global", breaks: rules.SameEffect, flag: "-Bsymbolic"},
	{name: "byte-before", request: "64 0 got:call:local", breaks: rules.BytesKept, from: "f4 67 e8", to: "90"},
	{name: "byte-after", request: "64 0 tls:desc:local op:c3", breaks: rules.BytesKept, from: "48 c7 c0" + field + "66 90 c3", to: ".. .. .." + field + ".. .. 90"},
	{name: "zeros-in-init", request: "64 0 init align:4 op:fc section:1 align:4 op:fd", breaks: rules.FallThrough, from: "fc 0f 1f 00 fd", to: ".. 00 00 00"},
	{name: "long-nop-in-init", request: "64 0 init align:4 op:fc section:1 align:4 op:fd", breaks: rules.FallThrough, from: "fc 0f 1f 00 fd", to: ".. .. .. 40"},
	{name: "code-in-gap", request: "64 0 link:shared align:4 op:fc section:1 align:4 op:fd", breaks: rules.GapFill, from: "fc 0f 1f 00 fd", to: ".. 48 89 c8"},
	{name: "branch-off-by-one", request: "64 0 label:0 op:fc section:1 op:fd call:0", breaks: rules.BranchTarget, from: "fd e8 ..", to: ".. .. +1"},
	{name: "aligns-to-16", request: "64 0 align:1024 op:fc section:1 align:1024 op:fd", breaks: rules.LinkedAlignment, object: alignToAtMost16},
	{name: "no-relocations", request: "64 0 link:pie got:add:rax:local", breaks: rules.SameEffect, output: setTag(elf.DT_RELASZ, 0)},
	{name: "no-plt-relocations", request: "64 0 link:shared tls:gd:global op:c3", breaks: rules.SameEffect, output: setTag(elf.DT_PLTRELSZ, 0)},
	{name: "binder-elsewhere", request: "64 0 link:shared tls:gd:global op:c3", breaks: rules.SameEffect, output: setTag(elf.DT_PLTGOT, 0)},
	{name: "empty-lazy-slots", request: "64 0 link:shared tls:gd:global op:c3", breaks: rules.SameEffect, output: inSection(".got.plt", func(slots []byte) { clear(slots) })},
	{name: "wrong-lazy-number", request: "64 0 link:shared tls:gd:global op:c3", breaks: rules.SameEffect, output: inSection(".plt", pushNextNumber)},
	{name: "read-only-got", request: "64 0 link:pie got:add:rax:local", breaks: rules.SameEffect, output: clearFlag(elf.PF_W)},
	{name: "code-not-executable", request: "64 0 got:call:local", breaks: rules.LoadableCode, output: clearFlag(elf.PF_X)},
	{name: "segments-aligned-to-pages", request: "64 0 link:pie align:65536 op:fc", breaks: rules.LinkedAlignment, output: alignToPages},
	{name: "refuses", request: "64 0 tls:ld-large:rbx:local op:c3", breaks: rules.TargetError, stops: stopOn("tlsld(%rip),%rdi\nmovabs", func() { os.Exit(1) })},
	{name: "dies", request: "64 0 got:cmp-zero:local", breaks: rules.TargetCrash, stops: stopOn("cmpq $0", kill)},

	{name: "unchanged", request: "64 0 got:call:local"},
	{name: "unused-lazy-number", request: "64 0 link:shared tls:gd:global op:c3", flag: "-znow", output: inSection(".plt", pushNextNumber)},
	{name: "unprotects", request: "64 0 link:shared tls:desc:protected op:c3", output: inSection(".dynsym", clearVisibility)},
	{name: "rex-on-call", request: "64 0 got:call:local", from: "f4 67 e8", to: ".. 40"},
	{name: "trap-after-jump", request: "64 0 got:jmp:local", from: "f4 e9" + field + "90", to: ".. .." + field + "cc"},
	{name: "nop-for-prefixes", request: "64 0 tls:ld:local op:c3", from: "f4 66 66 66 64 48 8b", to: ".. 0f 1f 00"},
	{name: "add-for-lea", request: "64 0 tls:gd:local op:c3", from: threadPointer + "48 8d 80", to: threadPointer + "48 81 c0"},
	{name: "traps-in-gap", request: "64 0 link:shared align:4 op:fc section:1 align:4 op:fd", from: "fc 0f 1f 00 fd", to: ".. cc cc cc"},
}

func TestMain(m *testing.M) {
	if i := slices.IndexFunc(wrappers, func(w wrapper) bool { return w.name == filepath.Base(os.Args[0]) }); i >= 0 {
		if err := wrappers[i].link(os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// install returns the path under which the test binary is the wrapper.
func (w *wrapper) install(t *testing.T) string {
	self, err := os.Executable()
	path := filepath.Join(t.TempDir(), w.name)
	if err == nil {
		err = os.Symlink(self, path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *wrapper) link(args []string) error {
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, "case.o") })
	switch {
	case i >= 0 && w.object != nil:
		if err := w.object(args[i]); err != nil {
			return err
		}
	case i >= 0 && w.stops != nil:
		source, _ := os.ReadFile(strings.TrimSuffix(args[i], "o") + "s")
		w.stops(source)
	}
	ld := exec.Command("ld", append(strings.Fields(w.flag), args...)...)
	ld.Stdout, ld.Stderr = os.Stdout, os.Stderr
	if err := ld.Run(); err != nil || i < 0 || w.from == "" && w.output == nil {
		return err
	}
	return editELF(args[len(args)-1], func(f *elf.File, content []byte) {
		if w.output != nil {
			w.output(f, content)
		}
		for _, s := range f.Sections {
			if s.Name == ".text" || s.Name == ".init" {
				replace(content[s.Offset:][:s.Size], strings.Fields(w.from), strings.Fields(w.to))
			}
		}
	})
}

func editELF(path string, edit func(*elf.File, []byte)) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	f, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return err
	}
	edit(f, content)
	return os.WriteFile(path, content, 0o600)
}

func replace(code []byte, from, to []string) {
	byteOf := func(word string) byte {
		b, _ := hex.DecodeString(word)
		return b[0]
	}
	for at := 0; at+len(from) <= len(code); at++ {
		n := 0
		for n < len(from) && (from[n] == ".." || byteOf(from[n]) == code[at+n]) {
			n++
		}
		for i := 0; n == len(from) && i < len(to); i++ {
			if to[i] == "+1" {
				code[at+i]++
			} else if to[i] != ".." {
				code[at+i] = byteOf(to[i])
			}
		}
	}
}

func alignToAtMost16(path string) error {
	const tableAt, headerSize, alignmentAt = 0x28, 64, 48
	return editELF(path, func(f *elf.File, content []byte) {
		for i, s := range f.Sections {
			if f.Class == elf.ELFCLASS64 {
				binary.LittleEndian.PutUint64(content[int(binary.LittleEndian.Uint64(content[tableAt:]))+i*headerSize+alignmentAt:], min(s.Addralign, 16))
			}
		}
	})
}

func inSection(name string, edit func([]byte)) func(*elf.File, []byte) {
	return func(f *elf.File, content []byte) {
		if s := f.Section(name); s != nil {
			edit(content[s.Offset:][:s.Size])
		}
	}
}

func pushNextNumber(plt []byte) {
	replace(plt, strings.Fields("68"+field+"e9"), strings.Fields(".. +1"))
}

func clearVisibility(symbols []byte) {
	const visibilityAt = 5
	for symbol := range slices.Chunk(symbols, elf.Sym64Size) {
		symbol[visibilityAt] = byte(elf.STV_DEFAULT)
	}
}

func setTag(tag elf.DynTag, value uint64) func(*elf.File, []byte) {
	return inSection(".dynamic", func(entries []byte) {
		for entry := range slices.Chunk(entries, 16) {
			if binary.LittleEndian.Uint64(entry) == uint64(tag) {
				binary.LittleEndian.PutUint64(entry[8:], value)
			}
		}
	})
}

func inLoadHeaders(edit func(header []byte)) func(*elf.File, []byte) {
	const tableAt, headerSize = 0x20, 56
	return func(f *elf.File, content []byte) {
		for i, p := range f.Progs {
			if p.Type == elf.PT_LOAD {
				edit(content[int(binary.LittleEndian.Uint64(content[tableAt:]))+i*headerSize:])
			}
		}
	}
}

func clearFlag(flag elf.ProgFlag) func(*elf.File, []byte) {
	const flagsAt = 4
	return inLoadHeaders(func(header []byte) { header[flagsAt] &^= byte(flag) })
}

var alignToPages = inLoadHeaders(func(header []byte) {
	const alignmentAt = 48
	binary.LittleEndian.PutUint64(header[alignmentAt:], 4096)
})

func stopOn(text string, stop func()) func([]byte) {
	return func(source []byte) {
		if bytes.Contains(source, []byte(text)) {
			fmt.Fprintln(os.Stderr, "error: not that")
			stop()
		}
	}
}

func kill() {
	self, _ := os.FindProcess(os.Getpid())
	_ = self.Kill() // it does not return
}

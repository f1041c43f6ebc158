package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func reader(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

func archiveEntry(name, content string) string {
	return fmt.Sprintf("%-48s%-10d`\n%s%s", name, len(content), content, "\n"[:len(content)%2])
}

var archives = []struct{ name, content, want string }{
	{"GNU", archiveEntry("/", "index") + archiveEntry("//", "a-long-name.o/\n") + archiveEntry("a.o/", "odd") + archiveEntry("/0", "even"), "a.o=odd a-long-name.o=even"},
	{"BSD", archiveEntry("#1/8", "long.o\x00\x00text"), "long.o=text"},
	{"Microsoft", archiveEntry("//", "x\x00dir/b.obj\x00") + archiveEntry("/2", "b"), "dir/b.obj=b"},
	{"cut in a header", archiveEntry("a.o/", "a") + "b.o/ ", "a.o=a cut-off archive: it ends inside the member header at offset 70"},
	{"cut in a member", archiveEntry("a.o/", "abcd")[:62], "cut-off or corrupt archive: the member at offset 8 has 4 bytes, but only 2 remain"},
	{"no table of names", archiveEntry("/9", "a"), `corrupt archive: the member at offset 8 has the bad name "/9"`},
	{"no header", strings.Repeat("x", 60), "corrupt archive: there is no member header at offset 8"},
}

func TestArchive(t *testing.T) {
	for _, test := range archives {
		members, err := archiveMembers(reader(archiveMagic + test.content))
		var got []string
		for _, m := range members {
			content, _ := io.ReadAll(m.content)
			got = append(got, m.name+"="+string(content))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func FuzzArchive(f *testing.F) {
	for _, test := range archives {
		f.Add(test.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		members, _ := archiveMembers(reader(archiveMagic + content))
		var total int64
		for _, m := range members {
			total += memberHeaderSize + m.content.Size()
		}
		if total > int64(len(content)) {
			t.Errorf("the members have %d bytes of %d", total, len(content))
		}
	})
}

// unwindEntries gives a CIE with 4-byte relative addresses, and an FDE for 32 bytes at 256 before its own field.
func unwindEntries(augmentation, data string) []byte {
	entry := func(table []byte, body string) []byte {
		return append(binary.LittleEndian.AppendUint32(table, uint32(len(body))), body...)
	}
	table := entry(nil, "\x00\x00\x00\x00\x01"+augmentation+"\x00\x01\x78\x10"+string(rune(len(data)))+data)
	parent := binary.LittleEndian.AppendUint32(nil, uint32(len(table)+4))
	return entry(table, string(parent)+"\x00\xff\xff\xff\x20\x00\x00\x00\x00")
}

func TestUnwindTable(t *testing.T) {
	for _, test := range []struct {
		augmentation, data string
		want               []frame
	}{
		{"zR", "\x1b", []frame{{25, 0x1000 + 25 - 256, 32}}},
		{"zPLR", "\x9b\x01\x02\x03\x04\x1b\x1b", []frame{{33, 0x1000 + 33 - 256, 32}}},
		{"zRS", "\x1b", nil},
	} {
		var got []frame
		content := unwindEntries(test.augmentation, test.data)
		err := unwindTable{content, 0x1000, 8}.frames(func(f frame) { got = append(got, f) })
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, %v; want %v", test.augmentation, got, err, test.want)
		}
		if (unwindTable{content[:len(content)-1], 0, 8}).frames(func(frame) {}) == nil {
			t.Errorf("%s: no error for a cut-off table", test.augmentation)
		}
	}
}

func checkSpans(t *testing.T, o *Object) {
	for _, s := range o.Sections {
		s.sort()
		end := 0
		for _, f := range s.Functions {
			if f.Start < end || f.End < f.Start || f.End > len(s.Code) {
				t.Errorf("bad bounds %v in %d bytes", s.Functions, len(s.Code))
			}
			end = f.End
		}
	}
}

// FuzzTables feeds each table that this package parses itself, with no recovery from a panic.
func FuzzTables(f *testing.F) {
	f.Add(unwindEntries("zR", "\x1b"))
	f.Add(unwindEntries("zPLR", "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x1b\x01"))
	f.Add([]byte("\x10\x00\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00"))
	f.Add(append([]byte("\xf1\xff\xff\xff\x00\x00\x01\x08\x01"), make([]byte, 128)...))
	f.Fuzz(func(t *testing.T, table []byte) {
		o := &Object{Mode: 64, Linked: true, Sections: []*Section{{Code: bytes.Repeat([]byte{0xc3, 0xcc}, 4096)}}}
		_ = o.addFrames(unwindTable{table, 0x1000, 8})
		o.addGoFunctions(findGoTable(table, 8))
		from := &source{Object: o, whole: reader(string(table))}
		(&peReader{source: from}).addRuntimeFunctions(table)
		(&machoReader{source: from}).addFunctionStarts(table, 0)
		(&machoReader{source: from}).addDataInCode(table, 0)
		header := elf.SectionHeader{Type: elf.SHT_REL * elf.SectionType(len(table)%2), FileSize: uint64(len(table))}
		(&elfReader{source: from, wordSize: 4}).relocations(&elf.Section{SectionHeader: header})
		checkSpans(t, o)
	})
}

// tinyELF is a 32-bit program with one segment and no section headers.
const tinyELF = "\x7fELF\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x03\x00\x01\x00\x00\x00" +
	"\x00\x10\x00\x00\x34\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x34\x00\x20\x00\x01\x00\x00\x00\x00\x00\x00\x00" +
	"\x01\x00\x00\x00\x54\x00\x00\x00\x00\x10\x00\x00\x00\x10\x00\x00\x02\x00\x00\x00\x02\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00" +
	"\x90\xc3"

func TestRead(t *testing.T) {
	with := func(at int, text string) string { return tinyELF[:at] + text + tinyELF[at+len(text):] }
	for _, test := range []struct{ content, want string }{
		{tinyELF, "f: 90c3"},
		{with(18, "\xb7"), "f: not x86 code: it is an ELF file for the architecture AARCH64"},
		{with(68, "\xff\xff\xff\x7f"), "f: cut-off or corrupt file: segment0 has 2147483647 bytes at offset 84, but the file has 86"},
		{tinyELF[:60], "f: cut-off or corrupt ELF file: its headers point past its end"},
		{"\xca\xfe\xba\xbe\x00\x00\x00\x34 a Java class", "f: not x86 code: it is a Java class"},
		{archiveMagic + archiveEntry("text", "words"), "f: not x86 code: no member is an x86 object"},
		{archiveMagic + archiveEntry("__.SYMDEF", "") + archiveEntry("text", "words") + archiveEntry("b/", tinyELF), "f(b): 90c3; f(text): no x86 object"},
		{archiveMagic + archiveEntry("a/", tinyELF[:60]) + archiveEntry("b/", tinyELF), "f(a): cut-off or corrupt ELF file: its headers point past its end; f(b): 90c3"},
	} {
		var got []string
		for o, err := range Read("f", reader(test.content)) {
			if err != nil {
				got = append(got, err.Error())
			} else {
				got = append(got, fmt.Sprintf("%s: %x", o.Name, o.Sections[0].Code))
			}
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(tinyELF)
	f.Add(archiveMagic + archiveEntry("a.o/", tinyELF))
	f.Add("\xca\xfe\xba\xbe\x00\x00\x00\x01\x00\x00\x00\x07\x00\x00\x00\x03\x00\x00\x00\x1c\x00\x00\x00\x56\x00\x00\x00\x00" + tinyELF)
	f.Fuzz(func(t *testing.T, content string) {
		for o, err := range Read("f", reader(content)) {
			if err == nil {
				checkSpans(t, o)
			} else if strings.Contains(err.Error(), "runtime error") {
				t.Errorf("recovered from a panic: %v", err)
			}
		}
	})
}

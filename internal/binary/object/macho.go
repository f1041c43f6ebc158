package object

import (
	"debug/macho"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// From Apple's mach-o/loader.h and mach-o/nlist.h.
const (
	loadFunctionStarts = 0x26
	loadDataInCode     = 0x29
	loadMain           = 0x80000028
	holdsInstructions  = 0x80000400 // S_ATTR_PURE_INSTRUCTIONS and S_ATTR_SOME_INSTRUCTIONS
	symbolKind         = 0xee       // N_STAB and N_TYPE
	symbolInSection    = 0x0e
)

func isMachO(head []byte) bool {
	return len(head) >= 4 && (binary.LittleEndian.Uint32(head)&^1 == macho.Magic32 || binary.BigEndian.Uint32(head)&^1 == macho.Magic32)
}

// isFat tells a universal binary from a Java class, which has the same magic
// number and then a version of 45 or more.
func isFat(head []byte) bool {
	return len(head) >= 8 && binary.BigEndian.Uint32(head)&^1 == macho.MagicFat && binary.BigEndian.Uint32(head[4:]) < 45
}

// fatMembers lists the slices of a universal binary. Those of a static library
// are archives, which macho.NewFatFile refuses.
func fatMembers(file *io.SectionReader) ([]member, error) {
	if binary.BigEndian.Uint32(header(file)) != macho.MagicFat {
		return nil, errors.New("universal files with 64-bit offsets are not supported: take the slice out with lipo -thin")
	}
	slices := make([]macho.FatArchHeader, binary.BigEndian.Uint32(header(file)[4:]))
	if err := binary.Read(io.NewSectionReader(file, 8, file.Size()), binary.BigEndian, slices); err != nil {
		return nil, malformed("Mach-O", err)
	}
	var members []member
	for _, slice := range slices {
		name, isX86 := map[macho.Cpu]string{macho.Cpu386: "i386", macho.CpuAmd64: "x86_64"}[slice.Cpu]
		if !isX86 {
			continue
		}
		from := source{whole: file}
		from.require("the slice "+name, uint64(slice.Offset), uint64(slice.Size))
		if from.err != nil {
			return members, from.err
		}
		content := io.NewSectionReader(file, int64(slice.Offset), int64(slice.Size))
		if !strings.HasPrefix(string(header(content)), archiveMagic) {
			members = append(members, member{name, content})
			continue
		}
		inner, err := archiveMembers(content)
		for _, m := range inner {
			members = append(members, member{name + ":" + m.name, m.content})
		}
		if err != nil {
			return members, err
		}
	}
	return members, nil
}

type machoReader struct {
	*source
	file *macho.File
}

func readMachO(from *source) error {
	file, err := macho.NewFile(from.whole)
	if err != nil {
		return malformed("Mach-O", err)
	}
	r := machoReader{from, file}
	r.Format, r.Linked = "mach-o", file.Type != macho.TypeObj
	r.Mode = map[macho.Cpu]oracle.Mode{macho.Cpu386: oracle.Mode32, macho.CpuAmd64: oracle.Mode64}[file.Cpu]
	if r.Mode == 0 {
		return fmt.Errorf("%w: it is a Mach-O file for the architecture %s", ErrForeign, strings.TrimPrefix(file.Cpu.String(), "Cpu"))
	}
	r.readCode()
	r.readSymbols()
	r.readTables()
	r.readCommands()
	return nil
}

func (r *machoReader) readCode() {
	for _, load := range r.file.Loads {
		if segment, ok := load.(*macho.Segment); ok {
			r.require("segment "+segment.Name, segment.Offset, segment.Filesz)
			r.memory = append(r.memory, mapping{segment.Addr, segment, segment.Filesz})
		}
	}
	for i, s := range r.file.Sections {
		if s.Flags&holdsInstructions == 0 || s.Offset == 0 {
			continue
		}
		section := r.addSection(i+1, s.Name, s.Addr, uint64(s.Offset), s.Size)
		for _, rel := range s.Relocs {
			if r.Mode == oracle.Mode64 || rel.Type != uint8(macho.GENERIC_RELOC_PAIR) { // which has no address
				section.addRelocation(uint64(rel.Addr))
			}
		}
	}
	r.sortSections()
}

// readSymbols gives labels: Mach-O does not say which symbols are functions.
func (r *machoReader) readSymbols() {
	if r.file.Symtab == nil {
		return
	}
	for _, sym := range r.file.Symtab.Syms {
		if section := r.code[int(sym.Sect)]; section != nil && sym.Type&symbolKind == symbolInSection {
			section.addLabel(sym.Value - section.Address)
			section.addSymbol(sym.Name, sym.Value-section.Address, 0)
		}
	}
}

func (r *machoReader) readTables() {
	for _, s := range r.file.Sections {
		content := func() []byte { return r.read("section "+s.Name, uint64(s.Offset), s.Size) }
		switch {
		case !r.Linked, s.Offset == 0:
		case s.Name == "__gopclntab":
			r.addGoFunctions(content())
		case s.Name == "__eh_frame":
			r.fail(r.addFrames(unwindTable{content(), s.Addr, int(r.Mode) / 8}))
		}
	}
}

func (r *machoReader) readCommands() {
	var base uint64 // from which the commands count; an object has no such segment
	if text := r.file.Segment("__TEXT"); text != nil {
		base = text.Addr
	}
	for _, load := range r.file.Loads {
		raw := load.Raw()
		if len(raw) < 16 {
			continue
		}
		table := func() []byte { return r.read("a load command's table", word(raw[8:12]), word(raw[12:16])) }
		switch word(raw[:4]) {
		case loadMain:
			r.Entry = base + word(raw[8:16])
		case loadFunctionStarts:
			r.addFunctionStarts(table(), base)
		case loadDataInCode:
			r.addDataInCode(table(), base)
		}
	}
}

// addFunctionStarts reads distances from each start to the next. The linker
// lists named tables too, so each is a label, which no instruction runs across.
func (r *machoReader) addFunctionStarts(content []byte, address uint64) {
	for {
		distance, n := binary.Uvarint(content)
		if n <= 0 || distance == 0 {
			return
		}
		address += distance
		content = content[n:]
		if i, offset, ok := r.Locate(address); ok {
			section := r.Sections[i]
			section.addLabel(uint64(offset))
			section.Functions = append(section.Functions, Span{offset, offset})
		}
	}
}

// addDataInCode reads the offset, length and kind of each jump table.
func (r *machoReader) addDataInCode(content []byte, base uint64) {
	// Even in an object, Mach-O's sections share one space of addresses.
	whole := Object{Linked: true, Sections: r.Sections}
	for ; len(content) >= 8; content = content[8:] {
		if i, offset, ok := whole.Locate(base + word(content[:4])); ok {
			r.Sections[i].addData(uint64(offset), word(content[4:6]))
		}
	}
}

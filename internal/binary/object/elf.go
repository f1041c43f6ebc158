package object

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

type elfReader struct {
	*source
	file     *elf.File
	wordSize int
	symbols  []elf.Symbol // of .symtab, without the null symbol
}

func elfMode(what string, machine elf.Machine) (oracle.Mode, error) {
	switch machine {
	case elf.EM_X86_64:
		return oracle.Mode64, nil
	case elf.EM_386, elf.EM_486:
		return oracle.Mode32, nil
	}
	return 0, fmt.Errorf("%w: it is %s for the architecture %s", ErrForeign, what, strings.TrimPrefix(machine.String(), "EM_"))
}

func readELF(from *source) error {
	file, err := elf.NewFile(from.whole)
	if err != nil {
		return malformed("ELF", err)
	}
	r := elfReader{source: from, file: file, wordSize: 8}
	r.Format, r.Linked, r.Entry = "elf64", file.Type != elf.ET_REL, file.Entry
	r.Mode, err = elfMode("an ELF file", file.Machine)
	if err != nil {
		return err
	}
	if file.Class == elf.ELFCLASS32 {
		r.Format, r.wordSize = "elf32", 4
	}
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD {
			r.memory = append(r.memory, mapping{p.Vaddr, p, p.Filesz})
		}
	}
	if got := cmp.Or(file.Section(".got.plt"), file.Section(".got")); got != nil {
		r.TableBase = got.Addr
	}
	if len(file.Sections) <= 1 {
		r.readSegments()
		return nil
	}
	r.readCode()
	if r.err == nil { // debug/elf reads the symbols by itself, and would unpack them
		r.readSymbols()
		r.readTables()
		r.readPatchSites()
	}
	return nil
}

func (r *elfReader) readCode() {
	for i, s := range r.file.Sections {
		if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL {
			continue
		}
		r.require("section "+s.Name, s.Offset, s.FileSize)
		executable := s.Flags&elf.SHF_EXECINSTR != 0
		if s.Flags&elf.SHF_COMPRESSED != 0 && (executable || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB) {
			r.fail(fmt.Errorf("section %s is compressed, which is supported for debug information only", s.Name))
		}
		if executable {
			r.addSection(i, s.Name, s.Addr, s.Offset, s.FileSize)
		}
	}
	r.sortSections()
}

func (r *elfReader) readSymbols() {
	symbols, err := r.file.Symbols()
	r.symbols = symbols
	if errors.Is(err, elf.ErrNoSymbols) {
		symbols, err = r.file.DynamicSymbols()
	}
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		r.fail(malformed("ELF", err))
	}
	r.resolveSections(symbols)
	for _, sym := range symbols {
		section, offset := r.place(sym)
		if section == nil {
			continue
		}
		switch elf.ST_TYPE(sym.Info) {
		case elf.STT_FUNC, elf.STT_GNU_IFUNC:
			section.addFunction(offset, sym.Size)
		case elf.STT_OBJECT:
			section.addData(offset, sym.Size)
		case elf.STT_NOTYPE:
			section.addLabel(offset)
		default:
			continue
		}
		section.addSymbol(sym.Name, offset, sym.Size)
	}
}

// resolveSections puts the true index in each symbol whose section is past 65,279, and 0 for a reserved one.
func (r *elfReader) resolveSections(symbols []elf.Symbol) {
	indexes := r.content(r.file.SectionByType(elf.SHT_SYMTAB_SHNDX))
	for i := range symbols {
		switch index, at := &symbols[i].Section, 4*(i+1); { // the null symbol has an entry too
		case *index == elf.SHN_XINDEX && at+4 <= len(indexes):
			*index = elf.SectionIndex(word(indexes[at : at+4]))
		case *index >= elf.SHN_LORESERVE:
			*index = elf.SHN_UNDEF
		}
	}
}

// place gives the executable section of a symbol, if it has one, and its offset there.
func (r *elfReader) place(sym elf.Symbol) (*Section, uint64) {
	section := r.code[int(sym.Section)]
	switch {
	case section == nil:
		return nil, 0
	case r.Linked:
		return section, sym.Value - section.Address
	}
	return section, sym.Value
}

// content is empty for a section that is absent.
func (r *elfReader) content(s *elf.Section) []byte {
	if s == nil {
		return nil
	}
	return r.read("section "+s.Name, s.Offset, s.FileSize)
}

func (r *elfReader) readTables() {
	for _, s := range r.file.Sections {
		switch patched := r.patchedBy(s); {
		case patched != nil && r.code[int(s.Info)] != nil:
			for _, rel := range r.relocations(s) {
				r.code[int(s.Info)].addRelocation(rel.offset)
			}
		case patched != nil && patched.Name == ".eh_frame":
			r.addUnlinkedFrames(r.relocations(s), r.content(patched))
		case s.Type == elf.SHT_NOBITS, !r.Linked:
		case s.Name == ".eh_frame":
			r.fail(r.addFrames(unwindTable{r.content(s), s.Addr, r.wordSize}))
		case strings.HasSuffix(s.Name, ".gopclntab"):
			r.addGoFunctions(r.content(s))
		case s.Name == ".got", s.Type == elf.SHT_INIT_ARRAY, s.Type == elf.SHT_FINI_ARRAY, s.Type == elf.SHT_PREINIT_ARRAY:
			for pointer := range slices.Chunk(r.content(s), r.wordSize) {
				r.addLabel(word(pointer))
			}
		}
	}
}

func (o *Object) addFrames(table unwindTable) error {
	return table.frames(func(f frame) { o.addFunction(f.start, f.size) })
}

type relocation struct {
	offset, symbol uint64
	addend         []byte // none if the field holds it
}

//nolint:misspell // ELF's name
func holdsRelocations(s *elf.Section) bool { return s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA }

// patchedBy gives the section of a relocatable object for which s holds the relocations, or nil.
func (r *elfReader) patchedBy(s *elf.Section) *elf.Section {
	if r.Linked || !holdsRelocations(s) || uint64(s.Info) >= uint64(len(r.file.Sections)) {
		return nil
	}
	return r.file.Sections[s.Info]
}

func (r *elfReader) relocations(s *elf.Section) (all []relocation) {
	w, size, symbolShift := r.wordSize, 3*r.wordSize, 32
	if s.Type == elf.SHT_REL {
		size -= w
	}
	if w == 4 {
		symbolShift = 8
	}
	for content := r.content(s); len(content) >= size; content = content[size:] {
		all = append(all, relocation{word(content[:w]), word(content[w:2*w]) >> symbolShift, content[2*w : size]})
	}
	return all
}

// pointee finds where a field points once it is relocated: by a symbol in an object, and by address in a linked file.
func (r *elfReader) pointee(field []byte, rel relocation) (*Section, uint64) {
	value := word(field)
	if len(rel.addend) > 0 {
		value = word(rel.addend)
	}
	if i, offset, ok := r.Locate(value); ok && rel.symbol == 0 && value != 0 {
		return r.Sections[i], uint64(offset)
	}
	if r.Linked || rel.symbol == 0 || rel.symbol > uint64(len(r.symbols)) {
		return nil, 0
	}
	section, offset := r.place(r.symbols[rel.symbol-1])
	return section, offset + value
}

// addUnlinkedFrames reads an .eh_frame whose start addresses are still relocations.
func (r *elfReader) addUnlinkedFrames(relocations []relocation, content []byte) {
	byField := make(map[uint64]relocation, len(relocations))
	for _, rel := range relocations {
		byField[rel.offset] = rel
	}
	r.fail(unwindTable{content, 0, r.wordSize}.frames(func(f frame) {
		if section, offset := r.pointee(content[f.field:min(f.field+4, len(content))], byField[uint64(f.field)]); section != nil {
			section.addFunction(offset, f.size)
		}
	}))
}

// readSegments reads a program that has no section headers.
func (r *elfReader) readSegments() {
	for i, p := range r.file.Progs {
		name := fmt.Sprint("segment", i)
		r.require(name, p.Off, p.Filesz)
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			r.addSection(i, name, p.Vaddr, p.Off, p.Filesz)
		}
	}
	r.sortSections()
	i := slices.IndexFunc(r.file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_EH_FRAME })
	if i < 0 {
		return
	}
	// The segment is .eh_frame_hdr: a version, three encodings, and the address of .eh_frame.
	index := r.file.Progs[i]
	head := r.read(".eh_frame_hdr", index.Off, min(index.Filesz, 12))
	if len(head) < 8 {
		return
	}
	reader := unwindReader{unwindTable: unwindTable{head, index.Vaddr, r.wordSize}, at: 4}
	address := reader.pointer(head[1])
	for _, p := range r.file.Progs {
		if skip := address - p.Vaddr; p.Type == elf.PT_LOAD && skip < p.Filesz {
			// Nothing gives the table's size, so one with no end mark runs into other data.
			_ = r.addFrames(unwindTable{r.read(".eh_frame", p.Off+skip, p.Filesz-skip), address, r.wordSize})
			return
		}
	}
}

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
	*Object
	from     *source
	file     *elf.File
	wordSize int
	code     map[elf.SectionIndex]*Section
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

func readELF(from *source) (*Object, error) {
	file, err := elf.NewFile(from.file)
	if err != nil {
		return nil, malformed("ELF", err)
	}
	r := elfReader{
		Object: &Object{Format: "elf64", Linked: file.Type != elf.ET_REL, Entry: file.Entry},
		from:   from, file: file, wordSize: 8, code: map[elf.SectionIndex]*Section{},
	}
	if r.Mode, err = elfMode("an ELF file", file.Machine); err != nil {
		return nil, err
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
		return r.Object, r.readSegments()
	}
	for _, step := range []func() error{r.readCode, r.readSymbols, r.readTables, r.readPatchSites} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return r.Object, nil
}

func (r *elfReader) readCode() error {
	for i, s := range r.file.Sections {
		if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL {
			continue
		}
		if err := r.from.holds("section "+s.Name, s.Offset, s.FileSize); err != nil {
			return err
		}
		executable := s.Flags&elf.SHF_EXECINSTR != 0
		if s.Flags&elf.SHF_COMPRESSED != 0 && (executable || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB) {
			return fmt.Errorf("section %s is compressed, which is supported for debug information only", s.Name)
		}
		if executable {
			section, err := r.addSection(r.from, s.Name, s.Addr, s.Offset, s.FileSize)
			if err != nil {
				return err
			}
			r.code[elf.SectionIndex(i)] = section
		}
	}
	r.sortSections()
	return nil
}

func (r *elfReader) readSymbols() (err error) {
	r.symbols, err = r.file.Symbols()
	symbols := r.symbols
	if errors.Is(err, elf.ErrNoSymbols) {
		symbols, err = r.file.DynamicSymbols()
	}
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return malformed("ELF", err)
	}
	if err := r.resolveSections(symbols); err != nil {
		return err
	}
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
	return nil
}

// resolveSections puts the true index in each symbol whose section is past 65,279, and 0 for a reserved one.
func (r *elfReader) resolveSections(symbols []elf.Symbol) (err error) {
	var indexes []byte
	if table := r.file.SectionByType(elf.SHT_SYMTAB_SHNDX); table != nil {
		indexes, err = r.content(table)
	}
	for i := range symbols {
		switch index, at := &symbols[i].Section, 4*(i+1); { // the null symbol has an entry too
		case *index == elf.SHN_XINDEX && at+4 <= len(indexes):
			*index = elf.SectionIndex(word(indexes[at : at+4]))
		case *index >= elf.SHN_LORESERVE:
			*index = elf.SHN_UNDEF
		}
	}
	return err
}

// place gives the executable section of a symbol, if it has one, and its offset there.
func (r *elfReader) place(sym elf.Symbol) (*Section, uint64) {
	section := r.code[sym.Section]
	switch {
	case section == nil:
		return nil, 0
	case r.Linked:
		return section, sym.Value - section.Address
	}
	return section, sym.Value
}

func (r *elfReader) content(s *elf.Section) ([]byte, error) {
	return r.from.read("section "+s.Name, s.Offset, s.FileSize)
}

func (r *elfReader) readTables() error {
	for _, s := range r.file.Sections {
		var use func(content []byte) error
		switch {
		case s.Type == elf.SHT_NOBITS:
		case !r.Linked:
			if s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA { //nolint:misspell // ELF's name
				use = r.relocationUser(s)
			}
		case s.Name == ".eh_frame":
			use = func(content []byte) error { return r.addFrames(unwindTable{content, s.Addr, r.wordSize}) }
		case strings.HasSuffix(s.Name, ".gopclntab"):
			use = func(content []byte) error { r.addGoFunctions(content); return nil }
		case s.Name == ".got", s.Type == elf.SHT_INIT_ARRAY, s.Type == elf.SHT_FINI_ARRAY, s.Type == elf.SHT_PREINIT_ARRAY:
			use = func(content []byte) error {
				for pointer := range slices.Chunk(content, r.wordSize) {
					r.addLabel(word(pointer))
				}
				return nil
			}
		}
		if use == nil {
			continue
		}
		content, err := r.content(s)
		if err == nil {
			err = use(content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *Object) addFrames(table unwindTable) error {
	return table.frames(func(f frame) { o.addFunction(f.start, f.size) })
}

type relocation struct{ offset, symbol, addend uint64 }

func (r *elfReader) relocations(content []byte, withAddends bool) []relocation {
	w, size, symbolShift := r.wordSize, 2*r.wordSize, 32
	if withAddends {
		size += w
	}
	if w == 4 {
		symbolShift = 8
	}
	all := make([]relocation, 0, len(content)/size)
	for ; len(content) >= size; content = content[size:] {
		all = append(all, relocation{word(content[:w]), word(content[w:2*w]) >> symbolShift, word(content[2*w : size])})
	}
	return all
}

// relocationUser returns what to do with a relocation section, or nil if it is of no use.
func (r *elfReader) relocationUser(s *elf.Section) func([]byte) error {
	withAddends := s.Type == elf.SHT_RELA //nolint:misspell // ELF's name
	if section := r.code[elf.SectionIndex(s.Info)]; section != nil {
		return func(content []byte) error {
			for _, rel := range r.relocations(content, withAddends) {
				section.addRelocation(rel.offset)
			}
			return nil
		}
	}
	if uint64(s.Info) < uint64(len(r.file.Sections)) && r.file.Sections[s.Info].Name == ".eh_frame" {
		return func(content []byte) error {
			return r.addUnlinkedFrames(r.file.Sections[s.Info], r.relocations(content, withAddends), withAddends)
		}
	}
	return nil
}

// addUnlinkedFrames reads an .eh_frame whose start addresses are still relocations.
func (r *elfReader) addUnlinkedFrames(s *elf.Section, relocations []relocation, withAddends bool) error {
	content, err := r.content(s)
	if err != nil {
		return err
	}
	byField := make(map[uint64]relocation, len(relocations))
	for _, rel := range relocations {
		byField[rel.offset] = rel
	}
	return unwindTable{content, 0, r.wordSize}.frames(func(f frame) {
		rel := byField[uint64(f.field)]
		if rel.symbol == 0 || rel.symbol > uint64(len(r.symbols)) {
			return
		}
		if !withAddends {
			rel.addend = word(content[f.field:min(f.field+4, len(content))])
		}
		if section, offset := r.place(r.symbols[rel.symbol-1]); section != nil {
			section.addFunction(offset+rel.addend, f.size)
		}
	})
}

// readSegments reads a program that has no section headers.
func (r *elfReader) readSegments() error {
	for i, p := range r.file.Progs {
		name := fmt.Sprint("segment", i)
		if err := r.from.holds(name, p.Off, p.Filesz); err != nil {
			return err
		}
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			if _, err := r.addSection(r.from, name, p.Vaddr, p.Off, p.Filesz); err != nil {
				return err
			}
		}
	}
	r.sortSections()
	i := slices.IndexFunc(r.file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_EH_FRAME })
	if i < 0 {
		return nil
	}
	// The segment is .eh_frame_hdr: a version, three encodings, and the address of .eh_frame.
	index := r.file.Progs[i]
	head, err := r.from.read(".eh_frame_hdr", index.Off, min(index.Filesz, 12))
	if err != nil || len(head) < 8 {
		return err
	}
	reader := unwindReader{unwindTable: unwindTable{head, index.Vaddr, r.wordSize}, at: 4}
	address := reader.pointer(head[1])
	for _, p := range r.file.Progs {
		if skip := address - p.Vaddr; p.Type == elf.PT_LOAD && skip < p.Filesz {
			content, err := r.from.read(".eh_frame", p.Off+skip, p.Filesz-skip)
			// Nothing gives the table's size, so one with no end mark runs into other data.
			_ = r.addFrames(unwindTable{content, address, r.wordSize})
			return err
		}
	}
	return nil
}

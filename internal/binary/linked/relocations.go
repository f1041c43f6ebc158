package linked

// This file finds the relocations that are applied when the file is loaded. A table counts only as far as the
// dynamic section gives it. A static program has no such section, and its start-up code finds one table by two symbols.

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
)

// The tags that debug/elf lacks.
const (
	packedSize, packedTable       elf.DynTag = 35, 36 // DT_RELRSZ and DT_RELR
	androidTable, androidAddended elf.DynTag = 0x6000000f, 0x60000011
)

// A table is a list of relocations in the loaded file.
type table struct {
	address, size uint64
	withAddends   bool
	lazy          bool // a function's slot is set only when the function is first called
}

func (r *reader) readRelocations() error {
	r.readTags()
	if r.has(androidTable) || r.has(androidAddended) {
		return errors.New("its relocations are packed in Android's format, which is not supported")
	}
	r.WritesText = r.has(elf.DT_TEXTREL) || r.hasFlag(elf.DF_TEXTREL)
	r.Symbolic = r.has(elf.DT_SYMBOLIC) || r.hasFlag(elf.DF_SYMBOLIC)
	for _, t := range r.tables() {
		if err := r.readTable(t); err != nil {
			return err
		}
	}
	packed, err := r.bytesOf(table{address: r.tags[packedTable], size: r.tags[packedSize]})
	r.readPacked(packed)
	return err
}

func (r *reader) readTags() {
	i := slices.IndexFunc(r.elf.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC })
	if i < 0 {
		return
	}
	r.tags = map[elf.DynTag]uint64{}
	w := uint64(r.wordSize())
	for at := r.elf.Progs[i].Vaddr; r.wordAt(at) != uint64(elf.DT_NULL); at += 2 * w {
		r.tags[elf.DynTag(r.wordAt(at))] = r.wordAt(at + w)
	}
}

func (r *reader) has(tag elf.DynTag) bool {
	_, found := r.tags[tag]
	return found
}

func (r *reader) hasFlag(flag elf.DynFlag) bool { return elf.DynFlag(r.tags[elf.DT_FLAGS])&flag != 0 }

//nolint:misspell // ELF's names
func (r *reader) tables() []table {
	if r.tags == nil {
		between := func(bounds [2]string, withAddends bool) table {
			return table{address: r.Symbols[bounds[0]], size: r.Symbols[bounds[1]] - r.Symbols[bounds[0]], withAddends: withAddends}
		}
		return []table{between(link.StaticTable, false), between(link.StaticTableWithAddends, true)}
	}
	bindsNow := r.has(elf.DT_BIND_NOW) || r.hasFlag(elf.DF_BIND_NOW) || elf.DynFlag1(r.tags[elf.DT_FLAGS_1])&elf.DF_1_NOW != 0
	tables := []table{
		{address: r.tags[elf.DT_REL], size: r.tags[elf.DT_RELSZ]},
		{address: r.tags[elf.DT_RELA], size: r.tags[elf.DT_RELASZ], withAddends: true},
	}
	if r.has(elf.DT_PLTREL) {
		tables = append(tables, table{r.tags[elf.DT_JMPREL], r.tags[elf.DT_PLTRELSZ], r.tags[elf.DT_PLTREL] == uint64(elf.DT_RELA), !bindsNow})
	}
	return tables
}

// bytesOf gives none for a table at the address 0, since a loader takes that one to be absent.
func (r *reader) bytesOf(t table) ([]byte, error) {
	if t.address == 0 || t.size == 0 {
		return nil, nil
	}
	content := r.Bytes(t.address, int(min(t.size, maxSegment+1)))
	if content == nil {
		return nil, fmt.Errorf("its %d bytes of relocations at %#x are outside its segments", t.size, t.address)
	}
	return content, nil
}

// A setting is what a type of relocation does.
type setting struct {
	link.Setting
	noAddend bool
}

var settings64 = map[uint32]setting{
	uint32(elf.R_X86_64_64):        {Setting: link.SetAddress},
	uint32(elf.R_X86_64_RELATIVE):  {Setting: link.SetAddress},
	uint32(elf.R_X86_64_GLOB_DAT):  {link.SetAddress, true},
	uint32(elf.R_X86_64_JMP_SLOT):  {link.SetAddress, true},
	uint32(elf.R_X86_64_IRELATIVE): {Setting: link.SetIndirect},
	uint32(elf.R_X86_64_DTPMOD64):  {Setting: link.SetModule},
	uint32(elf.R_X86_64_DTPOFF64):  {Setting: link.SetBlockOffset},
	uint32(elf.R_X86_64_TPOFF64):   {Setting: link.SetThreadOffset},
	uint32(elf.R_X86_64_TLSDESC):   {Setting: link.SetDescriptor},
}

var settings32 = map[uint32]setting{
	uint32(elf.R_386_32):           {Setting: link.SetAddress},
	uint32(elf.R_386_RELATIVE):     {Setting: link.SetAddress},
	uint32(elf.R_386_GLOB_DAT):     {link.SetAddress, true},
	uint32(elf.R_386_JMP_SLOT):     {link.SetAddress, true},
	uint32(elf.R_386_IRELATIVE):    {Setting: link.SetIndirect},
	uint32(elf.R_386_TLS_DTPMOD32): {Setting: link.SetModule},
	uint32(elf.R_386_TLS_DTPOFF32): {link.SetBlockOffset, true},
	uint32(elf.R_386_TLS_TPOFF):    {Setting: link.SetThreadOffset},
	uint32(elf.R_386_TLS_TPOFF32):  {Setting: link.SetNegatedOffset},
	uint32(elf.R_386_TLS_DESC):     {Setting: link.SetDescriptor},
}

// functionSlot is the type JMP_SLOT, in both architectures.
const functionSlot = uint32(elf.R_X86_64_JMP_SLOT)

func (r *reader) readTable(t table) error {
	content, err := r.bytesOf(t)
	if err != nil {
		return err
	}
	w, size, typeBits := r.wordSize(), 2*r.wordSize(), 32
	if t.withAddends {
		size += w
	}
	if r.Mode == oracle.Mode32 {
		typeBits = 8
	}
	for at := 0; at+size <= len(content); at += size {
		entry := content[at:]
		address, info := r.word(entry), r.word(entry[w:])
		kind, symbol := uint32(info&(1<<typeBits-1)), info>>typeBits
		sets, known := r.settings[kind]
		if kind == 0 {
			continue
		} else if !known {
			return fmt.Errorf("the relocation at %#x has the type %d, which no sequence needs", address, kind)
		}
		relocation := link.Relocation{Address: address, Sets: sets.Setting}
		if relocation.Target, err = r.target(symbol); err != nil {
			return fmt.Errorf("the relocation at %#x %w", address, err)
		}
		switch {
		case t.lazy && kind == functionSlot:
			r.addLazy(relocation, at, size)
			continue
		case sets.noAddend:
		case t.withAddends:
			relocation.Addend = r.word(entry[2*w:])
		case sets.Setting == link.SetDescriptor:
			relocation.Addend = r.wordAt(address + uint64(w))
		default:
			relocation.Addend = r.wordAt(address)
		}
		r.Relocations = append(r.Relocations, relocation)
	}
	return nil
}

// addLazy takes a relocation of some size, at an offset in its table. At load time, its slot only moves with the file.
func (r *reader) addLazy(relocation link.Relocation, offset, size int) {
	if r.Lazy == nil {
		r.Lazy = map[uint64]link.Relocation{}
		r.Relocations = append(r.Relocations, link.Relocation{Address: r.tags[elf.DT_PLTGOT] + uint64(r.wordSize()), Sets: link.SetBinder})
	}
	key := offset
	if r.Mode == oracle.Mode64 {
		key /= size
	}
	r.Lazy[uint64(key)] = relocation
	r.Relocations = append(r.Relocations, link.Relocation{Address: relocation.Address, Addend: r.wordAt(relocation.Address)})
}

// target reads a dynamic symbol. The number 0 stands for none.
func (r *reader) target(number uint64) (link.Target, error) {
	if number == 0 {
		return link.Target{}, nil
	}
	size, valueAt, infoAt := elf.Sym64Size, 8, 4
	if r.Mode == oracle.Mode32 {
		size, valueAt, infoAt = elf.Sym32Size, 4, 12
	}
	entry := r.Bytes(r.tags[elf.DT_SYMTAB]+number*uint64(size), size)
	names := r.Bytes(r.tags[elf.DT_STRTAB], int(min(r.tags[elf.DT_STRSZ], maxSegment+1)))
	if entry == nil || uint64(binary.LittleEndian.Uint32(entry)) >= uint64(len(names)) {
		return link.Target{}, fmt.Errorf("has no symbol %d", number)
	}
	const longestName = 256
	name := names[binary.LittleEndian.Uint32(entry):]
	name, _, _ = bytes.Cut(name[:min(len(name), longestName)], []byte{0})
	info, other, section := entry[infoAt], entry[infoAt+1], elf.SectionIndex(binary.LittleEndian.Uint16(entry[infoAt+2:]))
	return link.Target{Name: string(name), Value: r.word(entry[valueAt:]), Undefined: section == elf.SHN_UNDEF, Absolute: section == elf.SHN_ABS,
		Weak: elf.ST_BIND(info) == elf.STB_WEAK, Indirect: elf.ST_TYPE(info) == elf.STT_GNU_IFUNC,
		Public: elf.ST_BIND(info) != elf.STB_LOCAL && elf.ST_VISIBILITY(other) == elf.STV_DEFAULT}, nil
}

// readPacked reads relative relocations. An even word is the address of one, and an odd word has a bit for each word that follows.
func (r *reader) readPacked(table []byte) {
	var next uint64
	for entry := range slices.Chunk(table, r.wordSize()) {
		bitmap, count := r.word(entry)>>1, int(r.Mode)-1
		if word := r.word(entry); word&1 == 0 {
			next, bitmap, count = word, 1, 1
		}
		for i := range count {
			if bitmap>>i&1 != 0 {
				r.Relocations = append(r.Relocations, link.Relocation{Address: next, Addend: r.wordAt(next)})
			}
			next += uint64(r.wordSize())
		}
	}
}

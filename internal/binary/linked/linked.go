// Package linked reads an ELF program or shared library as a loader would: its segments, its symbols and its dynamic relocations.
package linked

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
)

// maxSegment is the most bytes that a segment may have in memory.
const maxSegment = 256 << 20

// Read takes apart the content of a file for x86-64 or i386.
func Read(content []byte) (file link.File, err error) {
	defer func() {
		// Go's debug packages are documented to panic on some malformed files.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("corrupt file: %v", cause)
		}
	}()
	f, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return file, fmt.Errorf("it is no ELF file: %w", err)
	}
	r := reader{elf: f, content: content}
	switch {
	case f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN:
		return file, fmt.Errorf("its type is %v, which is no program or library", f.Type)
	case f.Machine == elf.EM_X86_64 && f.Class == elf.ELFCLASS64:
		r.Mode, r.settings = oracle.Mode64, settings64
	case f.Machine == elf.EM_386 && f.Class == elf.ELFCLASS32:
		r.Mode, r.settings = oracle.Mode32, settings32
	default:
		return file, fmt.Errorf("it is %v for %v: want x86-64 or i386", f.Class, f.Machine)
	}
	for _, read := range []func() error{r.readSegments, r.readSymbols, r.readSections} {
		if err := read(); err != nil {
			return file, err
		}
	}
	return r.File, nil
}

type reader struct {
	link.File
	elf      *elf.File
	content  []byte
	settings map[uint32]setting
	dynamic  []elf.Symbol // without the null symbol
}

func (r *reader) slice(offset, size uint64) ([]byte, error) {
	if total := uint64(len(r.content)); offset > total || size > total-offset {
		return nil, fmt.Errorf("it is cut off: %d bytes at offset %d are past its end", size, offset)
	}
	return r.content[offset:][:size], nil
}

func (r *reader) readSegments() error {
	var total uint64
	for _, p := range r.elf.Progs {
		switch p.Type {
		case elf.PT_TLS: // the block ends at or below the thread pointer, and keeps its address modulo its alignment
			r.BlockSize = p.Memsz + (-p.Vaddr-p.Memsz)&(max(p.Align, 1)-1)
		case elf.PT_LOAD:
			stored, err := r.slice(p.Off, p.Filesz)
			if err != nil {
				return err
			}
			total += min(p.Memsz, maxSegment+1)
			if total > maxSegment {
				return fmt.Errorf("its segments have over %d MiB", maxSegment>>20)
			}
			segment := link.Segment{Address: p.Vaddr, Bytes: make([]byte, p.Memsz)}
			copy(segment.Bytes, stored)
			r.Segments = append(r.Segments, segment)
		}
	}
	return nil
}

func (r *reader) readSymbols() error {
	symbols, err := r.elf.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return err
	}
	r.Symbols = make(map[string]uint64, len(symbols))
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			r.Symbols[s.Name] = s.Value
		}
	}
	if r.dynamic, err = r.elf.DynamicSymbols(); errors.Is(err, elf.ErrNoSymbols) {
		return nil
	}
	return err
}

func (r *reader) readSections() error {
	const packedRelative elf.SectionType = 19 // SHT_RELR
	for _, s := range r.elf.Sections {
		if s.Flags&elf.SHF_ALLOC == 0 || s.Type == elf.SHT_NOBITS {
			continue
		}
		table, err := r.slice(s.Offset, s.FileSize)
		switch {
		case err != nil:
		case s.Type == elf.SHT_REL, s.Type == elf.SHT_RELA: //nolint:misspell // ELF's name
			err = r.readRelocations(table, s.Type != elf.SHT_REL)
		case s.Type == packedRelative:
			r.readPacked(table)
		case strings.HasPrefix(s.Name, ".plt"), s.Name == ".iplt":
			r.Stubs = append(r.Stubs, [2]uint64{s.Addr, s.Addr + s.Size})
		case strings.HasPrefix(s.Name, ".rel"):
			err = fmt.Errorf("its relocations are packed in the format %v, which is not supported", s.Type)
		}
		if err != nil {
			return fmt.Errorf("section %s: %w", s.Name, err)
		}
	}
	return nil
}

func (r *reader) wordSize() int { return int(r.Mode) / 8 }

// word reads the first word of some bytes. It is 0 if there is none.
func (r *reader) word(from []byte) uint64 {
	var word [8]byte
	copy(word[:r.wordSize()], from)
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) wordAt(address uint64) uint64 { return r.word(r.Bytes(address, r.wordSize())) }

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

func (r *reader) readRelocations(table []byte, withAddends bool) error {
	w, size, typeBits := r.wordSize(), 2*r.wordSize(), 32
	if withAddends {
		size += w
	}
	if r.Mode == oracle.Mode32 {
		typeBits = 8
	}
	for entry := range slices.Chunk(table[:len(table)/size*size], size) {
		address, info := r.word(entry), r.word(entry[w:])
		kind, symbol := uint32(info&(1<<typeBits-1)), info>>typeBits
		sets, known := r.settings[kind]
		switch {
		case kind == 0:
			continue
		case !known:
			return fmt.Errorf("the relocation at %#x has the type %d, which no sequence needs", address, kind)
		case symbol > uint64(len(r.dynamic)):
			return fmt.Errorf("the relocation at %#x has no symbol %d", address, symbol)
		}
		relocation := link.Relocation{Address: address, Sets: sets.Setting}
		if symbol != 0 {
			relocation.Target = target(r.dynamic[symbol-1])
		}
		switch {
		case sets.noAddend:
		case withAddends:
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

func target(s elf.Symbol) link.Target {
	return link.Target{Name: s.Name, Value: s.Value, Undefined: s.Section == elf.SHN_UNDEF, Absolute: s.Section == elf.SHN_ABS,
		Weak: elf.ST_BIND(s.Info) == elf.STB_WEAK, Indirect: elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC,
		Public: elf.ST_BIND(s.Info) != elf.STB_LOCAL && elf.ST_VISIBILITY(s.Other) == elf.STV_DEFAULT}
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

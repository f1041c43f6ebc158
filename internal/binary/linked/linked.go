// Package linked reads an ELF program or shared library as a loader would: by its program headers and its dynamic section.
package linked

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
)

// maxSegment is the most bytes that a segment may have in memory.
const maxSegment = 256 << 20

const pageSize = 4096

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
	for _, read := range []func() error{r.readSegments, r.readLabels, r.readRelocations} {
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
	tags     map[elf.DynTag]uint64 // of the dynamic section
}

func (r *reader) slice(offset, size uint64) ([]byte, error) {
	if total := uint64(len(r.content)); offset > total || size > total-offset {
		return nil, fmt.Errorf("it is cut off: %d bytes at offset %d are past its end", size, offset)
	}
	return r.content[offset:][:size], nil
}

func (r *reader) readSegments() error {
	var total uint64
	r.Alignment = pageSize
	for _, p := range r.elf.Progs {
		switch p.Type {
		case elf.PT_TLS: // the block ends at or below the thread pointer, and keeps its address modulo its alignment
			r.BlockSize = p.Memsz + (-p.Vaddr-p.Memsz)&(max(p.Align, 1)-1)
		case elf.PT_GNU_RELRO:
			r.Sealed = [2]uint64{p.Vaddr &^ (pageSize - 1), (p.Vaddr + p.Memsz) &^ (pageSize - 1)}
		case elf.PT_LOAD:
			stored, err := r.slice(p.Off, p.Filesz)
			if err != nil {
				return err
			}
			total += min(p.Memsz, maxSegment+1)
			if total > maxSegment {
				return fmt.Errorf("its segments have over %d MiB", maxSegment>>20)
			}
			segment := link.Segment{Address: p.Vaddr, Bytes: make([]byte, p.Memsz), Writable: p.Flags&elf.PF_W != 0, Executable: p.Flags&elf.PF_X != 0}
			copy(segment.Bytes, stored)
			r.Segments = append(r.Segments, segment)
			if bits.OnesCount64(p.Align) == 1 { // a loader ignores any other
				r.Alignment = max(r.Alignment, p.Align)
			}
		}
	}
	return nil
}

// readLabels reads what no loader does: the symbol table and the names of the sections, which say where to look.
func (r *reader) readLabels() error {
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
	for _, s := range r.elf.Sections {
		if strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt" {
			r.Stubs = append(r.Stubs, [2]uint64{s.Addr, s.Addr + s.Size})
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

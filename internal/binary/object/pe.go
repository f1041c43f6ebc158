package object

import (
	"bytes"
	"debug/pe"
	"fmt"
	"io"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
)

const sectionHeaderSize = 40

func isPE(head []byte, file io.ReaderAt) bool {
	if len(head) < 64 || !bytes.HasPrefix(head, []byte("MZ")) {
		return false
	}
	var signature [4]byte
	_, err := file.ReadAt(signature[:], int64(word(head[60:64])))
	return err == nil && string(signature[:]) == "PE\x00\x00"
}

// isCOFF knows an object, which has no magic number, by a header that makes
// sense: a machine, sections that fit, and no optional header.
func isCOFF(head []byte, size int64) bool {
	const headerSize = 20
	if len(head) < headerSize {
		return false
	}
	switch word(head[:2]) {
	case pe.IMAGE_FILE_MACHINE_I386, pe.IMAGE_FILE_MACHINE_AMD64, pe.IMAGE_FILE_MACHINE_ARM64, pe.IMAGE_FILE_MACHINE_ARMNT:
		sections := int64(word(head[2:4]))
		return sections > 0 && headerSize+sections*sectionHeaderSize <= size && word(head[16:18]) == 0
	}
	return false
}

type peReader struct {
	*source
	file *pe.File
	base uint64
}

func newPEReader(from *source, file *pe.File) *peReader {
	from.Format = "coff"
	from.Mode = map[uint16]oracle.Mode{pe.IMAGE_FILE_MACHINE_I386: oracle.Mode32, pe.IMAGE_FILE_MACHINE_AMD64: oracle.Mode64}[file.Machine]
	if from.Mode == 0 {
		from.fail(fmt.Errorf("%w: it is a PE/COFF file for the architecture %#x", ErrForeign, file.Machine))
	}
	return &peReader{source: from, file: file}
}

func readPE(from *source) error {
	file, err := pe.NewFile(from.whole)
	if err != nil {
		return malformed("PE/COFF", err)
	}
	r := newPEReader(from, file)
	var entry uint32
	switch h := file.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		r.Format, r.Linked, r.base, entry = "pe32", true, uint64(h.ImageBase), h.AddressOfEntryPoint
	case *pe.OptionalHeader64:
		r.Format, r.Linked, r.base, entry = "pe32+", true, h.ImageBase, h.AddressOfEntryPoint
	}
	if entry != 0 {
		r.Entry = r.base + uint64(entry)
	}
	r.readCode()
	for _, sym := range file.Symbols {
		r.addSymbol(sym.Name, int(uint16(sym.SectionNumber)), uint64(sym.Value), sym.Type)
	}
	if r.Linked {
		r.readTables()
	}
	return nil
}

// size leaves out the zeros that round a section up in the file.
func (r *peReader) size(s *pe.Section) uint64 {
	switch {
	case s.Offset == 0:
		return 0
	case r.Linked && s.VirtualSize != 0:
		return uint64(min(s.Size, s.VirtualSize))
	}
	return uint64(s.Size)
}

func (r *peReader) address(s *pe.Section) uint64 { return r.base + uint64(s.VirtualAddress) }

func (r *peReader) readCode() {
	for i, s := range r.file.Sections {
		if s.Offset == 0 {
			continue
		}
		r.require("section "+s.Name, uint64(s.Offset), uint64(s.Size))
		if s.Characteristics&(pe.IMAGE_SCN_MEM_EXECUTE|pe.IMAGE_SCN_CNT_CODE) != 0 {
			r.readRelocations(s, r.addSection(i+1, s.Name, r.address(s), uint64(s.Offset), r.size(s)))
		}
	}
	r.sortSections()
}

func (r *peReader) readRelocations(s *pe.Section, section *Section) {
	const size, overflowed = 10, 0x01000000 // IMAGE_SCN_LNK_NRELOC_OVFL
	what, at, count := "the relocation table of "+s.Name, uint64(s.PointerToRelocations), uint64(s.NumberOfRelocations)
	if s.Characteristics&overflowed != 0 { // the first entry holds the count
		at, count = at+size, uint64(max(uint32(word(r.read(what, at, size))), 1)-1)
	}
	for entry := range slices.Chunk(r.read(what, at, count*size), size) {
		section.addRelocation(word(entry[:4]) - uint64(s.VirtualAddress))
	}
}

func (r *peReader) addSymbol(name string, sectionNumber int, offset uint64, kind uint16) {
	const typeMask, functionType = 0xf0, 0x20
	section := r.code[sectionNumber]
	switch {
	case section == nil, name == section.Name:
		return
	case kind&typeMask == functionType:
		section.addFunction(offset, 0)
	default:
		section.addLabel(offset)
	}
	section.addSymbol(name, offset, 0)
}

func (r *peReader) readTables() {
	wordSize := int(r.Mode) / 8
	r.TableBase = r.base
	for _, s := range r.file.Sections {
		r.memory = append(r.memory, mapping{r.address(s), s, r.size(s)})
		content := func() []byte { return r.read("section "+s.Name, uint64(s.Offset), r.size(s)) }
		switch s.Name {
		case ".pdata":
			r.addRuntimeFunctions(content())
		case ".rdata":
			r.addGoFunctions(findGoTable(content(), wordSize))
		case ".eh_frame", ".eh_fram":
			r.fail(r.addFrames(unwindTable{content(), r.address(s), wordSize}))
		}
	}
}

// addRuntimeFunctions reads .pdata: the start, end and unwind data of each function, relative to the image.
func (r *peReader) addRuntimeFunctions(pdata []byte) {
	for ; len(pdata) >= 12 && r.Mode == oracle.Mode64; pdata = pdata[12:] {
		if start, end := word(pdata[:4]), word(pdata[4:8]); start < end {
			r.addFunction(r.base+start, end-start)
		}
	}
}

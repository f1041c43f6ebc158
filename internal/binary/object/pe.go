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
	*Object
	from *source
	file *pe.File
	base uint64
	code map[int]*Section // by section number, from 1
}

func newPEReader(from *source, file *pe.File) (*peReader, error) {
	r := &peReader{Object: &Object{Format: "coff", Mode: oracle.Mode64}, from: from, file: file, code: map[int]*Section{}}
	switch file.Machine {
	case pe.IMAGE_FILE_MACHINE_AMD64:
	case pe.IMAGE_FILE_MACHINE_I386:
		r.Mode = oracle.Mode32
	default:
		return nil, fmt.Errorf("%w: it is a PE/COFF file for the architecture %#x", ErrForeign, file.Machine)
	}
	return r, nil
}

func readPE(from *source) (*Object, error) {
	file, err := pe.NewFile(from.file)
	if err != nil {
		return nil, malformed("PE/COFF", err)
	}
	r, err := newPEReader(from, file)
	if err != nil {
		return nil, err
	}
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
	if err := r.readCode(); err != nil {
		return nil, err
	}
	for _, sym := range file.Symbols {
		r.addSymbol(sym.Name, int(uint16(sym.SectionNumber)), uint64(sym.Value), sym.Type)
	}
	if !r.Linked {
		return r.Object, nil
	}
	r.TableBase = r.base
	for _, s := range file.Sections {
		r.memory = append(r.memory, mapping{r.address(s), s, r.size(s)})
	}
	return r.Object, r.readTables()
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

func (r *peReader) readCode() error {
	for i, s := range r.file.Sections {
		if s.Offset == 0 {
			continue
		}
		if err := r.from.holds("section "+s.Name, uint64(s.Offset), uint64(s.Size)); err != nil {
			return err
		}
		if s.Characteristics&(pe.IMAGE_SCN_MEM_EXECUTE|pe.IMAGE_SCN_CNT_CODE) == 0 {
			continue
		}
		section, err := r.addSection(r.from, s.Name, r.address(s), uint64(s.Offset), r.size(s))
		if err != nil {
			return err
		}
		r.code[i+1] = section
		if err := r.readRelocations(s, section); err != nil {
			return err
		}
	}
	r.sortSections()
	return nil
}

func (r *peReader) readRelocations(s *pe.Section, section *Section) error {
	const size, overflowed = 10, 0x01000000 // IMAGE_SCN_LNK_NRELOC_OVFL
	what, at, count := "the relocation table of "+s.Name, uint64(s.PointerToRelocations), uint64(s.NumberOfRelocations)
	if s.Characteristics&overflowed != 0 { // the first entry holds the count
		first, err := r.from.read(what, at, size)
		if err != nil {
			return err
		}
		at, count = at+size, max(word(first[:4]), 1)-1
	}
	table, err := r.from.read(what, at, count*size)
	for entry := range slices.Chunk(table, size) {
		section.addRelocation(word(entry[:4]) - uint64(s.VirtualAddress))
	}
	return err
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

func (r *peReader) readTables() error {
	wordSize := int(r.Mode) / 8
	for _, s := range r.file.Sections {
		if s.Name != ".pdata" && s.Name != ".rdata" && s.Name != ".eh_frame" && s.Name != ".eh_fram" {
			continue
		}
		content, err := r.from.read("section "+s.Name, uint64(s.Offset), r.size(s))
		if err != nil {
			return err
		}
		switch s.Name {
		case ".pdata":
			r.addRuntimeFunctions(content)
		case ".rdata":
			r.addGoFunctions(findGoTable(content, wordSize))
		default:
			if err := r.addFrames(unwindTable{content, r.address(s), wordSize}); err != nil {
				return err
			}
		}
	}
	return nil
}

// addRuntimeFunctions reads .pdata: the start, end and unwind data of each function, relative to the image.
func (r *peReader) addRuntimeFunctions(pdata []byte) {
	for ; len(pdata) >= 12 && r.Mode == oracle.Mode64; pdata = pdata[12:] {
		if start, end := word(pdata[:4]), word(pdata[4:8]); start < end {
			r.addFunction(r.base+start, end-start)
		}
	}
}

package assembler

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// The cases of a file are found by their tags, so an object file is parsed for one thing only:
// the alignment that it asks a linker to give each section.

// An extent is where the bytes of a section lie in an object file.
type extent struct {
	start, size uint64
	layout.Section
}

// extentsOf lists the sections of an object file in the order of their bytes. A file in none of the formats has none.
func extentsOf(output []byte) (extents []extent, err error) {
	defer func() {
		// Go's debug packages are documented to panic on some malformed files.
		if cause := recover(); cause != nil {
			extents, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	for _, format := range objectFormats {
		if bytes.HasPrefix(output, []byte(format.magic)) {
			extents, err = format.read(output)
		}
	}
	extents = slices.DeleteFunc(extents, func(e extent) bool { return e.size == 0 })
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	return extents, err
}

var objectFormats = []struct {
	magic string
	read  func([]byte) ([]extent, error)
}{
	{elf.ELFMAG, elfExtents},
	{"\x4c\x01", coffExtents}, // i386
	{"\x64\x86", coffExtents}, // AMD64
	{"\xce\xfa\xed\xfe", machOExtents},
	{"\xcf\xfa\xed\xfe", machOExtents},
	{"go object ", goExtents},
}

// sectionAt returns the section that holds a byte of the file, or nil.
func sectionAt(extents []extent, offset int) *layout.Section {
	i, found := slices.BinarySearchFunc(extents, uint64(offset), func(e extent, offset uint64) int {
		if offset < e.start {
			return 1
		} else if offset-e.start >= e.size {
			return -1
		}
		return 0
	})
	if !found {
		return nil
	}
	return &extents[i].Section
}

func elfExtents(output []byte) ([]extent, error) {
	file, err := elf.NewFile(bytes.NewReader(output))
	if err != nil {
		return nil, err
	}
	extents := make([]extent, 0, len(file.Sections))
	for _, s := range file.Sections {
		if s.Type == elf.SHT_PROGBITS {
			extents = append(extents, extent{s.Offset, s.FileSize, layout.Section{Format: "ELF", Alignment: max(1, s.Addralign)}})
		}
	}
	return extents, nil
}

func coffExtents(output []byte) (extents []extent, err error) {
	// debug/pe reads a DOS header's worth of bytes first, which a small object may not have.
	file, err := pe.NewFile(bytes.NewReader(slices.Concat(output, make([]byte, 96))))
	if err != nil {
		return nil, err
	}
	for _, s := range file.Sections {
		section := layout.Section{Format: "COFF"}
		switch code := s.Characteristics >> 20 & 15; code { // IMAGE_SCN_ALIGN_*
		case 0:
			section.Alignment = 16 // the default
		case 15:
			section.Alignment = layout.UndefinedAlignment
		default:
			section.Alignment = 1 << (code - 1)
		}
		if s.Offset != 0 {
			extents = append(extents, extent{uint64(s.Offset), uint64(s.Size), section})
		}
	}
	return extents, nil
}

func machOExtents(output []byte) (extents []extent, err error) {
	file, err := macho.NewFile(bytes.NewReader(output))
	if err != nil {
		return nil, err
	}
	for _, s := range file.Sections {
		if s.Offset != 0 {
			extents = append(extents, extent{uint64(s.Offset), s.Size, layout.Section{Format: "Mach-O", Alignment: 1 << s.Align}})
		}
	}
	return extents, nil
}

// goExtents lists the symbols of a Go object, each of which the linker aligns by itself.
// No library reads them: the format is described in Go's cmd/internal/goobj, and has been the same since Go 1.20.
func goExtents(output []byte) (extents []extent, err error) {
	const (
		magic       = "\x00go120ld"
		blockTable  = len(magic) + 12 // the offset of each block
		symbolSize  = 21
		alignmentAt = 17

		firstDefinitions, afterDefinitions, dataIndex, data = 3, 7, 13, 16 // blocks
	)
	start := bytes.Index(output, []byte(magic))
	if start < 0 {
		return nil, errors.New("it is not in the format of Go 1.20 and later")
	}
	least := 16 // the linker aligns every function to this
	if bytes.Contains(output[:start], []byte(" amd64 ")) {
		least = 32
	}
	word := func(offset int) int { return int(binary.LittleEndian.Uint32(output[start+offset:])) }
	block := func(n int) int { return word(blockTable + 4*n) }
	for i := range (block(afterDefinitions) - block(firstDefinitions)) / symbolSize {
		from, to := word(block(dataIndex)+4*i), word(block(dataIndex)+4*i+4)
		alignment := word(block(firstDefinitions) + i*symbolSize + alignmentAt)
		section := layout.Section{Format: "Go", Alignment: uint64(max(least, alignment))}
		extents = append(extents, extent{uint64(start + block(data) + from), uint64(to - from), section})
	}
	return extents, nil
}

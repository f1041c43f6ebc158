package object

import (
	"debug/pe"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"
)

// isBigCOFF knows an object made with /bigobj or -mbig-obj, by its signature and class ID.
func isBigCOFF(head []byte) bool {
	const classID = "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8"
	return len(head) >= 28 && string(head[:4]) == "\x00\x00\xff\xff" && string(head[12:28]) == classID
}

// readBigCOFF reads what debug/pe does not: COFF with another header, and section numbers of 32 bits.
func readBigCOFF(from *source) error {
	const headerSize, symbolSize = 56, 20
	head := from.read("the header", 0, headerSize)
	if head == nil {
		return from.err
	}
	r := newPEReader(from, &pe.File{FileHeader: pe.FileHeader{Machine: uint16(word(head[6:8]))}})
	headers := r.read("the table of sections", headerSize, word(head[44:48])*sectionHeaderSize)
	symbolsAt, symbolsSize := word(head[48:52]), word(head[52:56])*symbolSize
	symbols := r.read("the table of symbols", symbolsAt, symbolsSize)
	names := io.NewSectionReader(r.whole, int64(symbolsAt+symbolsSize), r.whole.Size())
	for fields := range slices.Chunk(headers, sectionHeaderSize) {
		var h pe.SectionHeader32
		_, _ = binary.Decode(fields, binary.LittleEndian, &h) // they are of its size
		name := strings.TrimRight(string(h.Name[:]), "\x00")
		if offset, err := strconv.ParseUint(strings.TrimPrefix(name, "/"), 10, 32); err == nil && name[0] == '/' {
			name = nameAt(names, int64(offset), maxName)
		}
		r.file.Sections = append(r.file.Sections, &pe.Section{SectionHeader: pe.SectionHeader{
			Name: name, VirtualAddress: h.VirtualAddress, Size: h.SizeOfRawData, Offset: h.PointerToRawData,
			PointerToRelocations: h.PointerToRelocations, NumberOfRelocations: h.NumberOfRelocations, Characteristics: h.Characteristics,
		}})
	}
	r.readCode()
	for at := 0; at < len(symbols); at += symbolSize * (1 + int(symbols[at+symbolSize-1])) { // past its auxiliary records
		symbol := symbols[at : at+symbolSize]
		name := strings.TrimRight(string(symbol[:8]), "\x00")
		if word(symbol[:4]) == 0 {
			name = nameAt(names, int64(word(symbol[4:8])), maxName)
		}
		r.addSymbol(name, int(word(symbol[12:16])), word(symbol[8:12]), uint16(word(symbol[16:18])))
	}
	return nil
}

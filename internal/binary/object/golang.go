package object

import (
	"bytes"
	"debug/gosym"
)

// addGoFunctions takes bounds and names from the Go runtime's table of functions.
func (o *Object) addGoFunctions(pclntab []byte) {
	// gosym believes the header's count of functions, and would run out of memory.
	const entrySize = 8
	if len(pclntab) < 16 || string(pclntab[1:4]) != "\xff\xff\xff" || word(pclntab[8:12]) > uint64(len(pclntab)/entrySize) {
		return
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(pclntab, 0))
	if err != nil || len(table.Funcs) == 0 {
		return // the code stays for other evidence to find
	}
	functions := table.Funcs
	for _, section := range o.Sections {
		start, ok := goTextStart(section.Code, functions)
		if !ok {
			continue
		}
		for _, f := range functions {
			offset := start + f.Entry - functions[0].Entry
			section.addFunction(offset, f.End-f.Entry)
			section.addSymbol(f.Name, offset, f.End-f.Entry)
		}
		return
	}
}

// goTextStart finds the offset of the first function. The table counts from
// there, a C linker may have put other code before it, and a stripped file does
// not say how much. But Go's linker puts INT3 before most functions, and only at
// the right offset does that hold across the table.
func goTextStart(code []byte, functions []gosym.Func) (uint64, bool) {
	const samples, alignment, int3 = 64, 16, 0xcc
	first, last := functions[0].Entry, functions[len(functions)-1].Entry
	for start := uint64(0); last-first < uint64(len(code)) && start+last-first < uint64(len(code)); start += alignment {
		misses := 0
		for i := 0; i < samples && misses <= samples/3; i++ {
			at := start + functions[i*len(functions)/samples].Entry - first
			if at == 0 || at >= uint64(len(code)) || code[at-1] != int3 || code[at] == int3 {
				misses++
			}
		}
		if misses <= samples/3 {
			return start, true
		}
	}
	return 0, false
}

// findGoTable looks for the table where it has no section of its own, by its
// header: the magic number of Go 1.20 or 1.18, two zeros, and x86's instruction unit.
func findGoTable(data []byte, wordSize int) []byte {
	for _, version := range []byte{0xf1, 0xf0} {
		if at := bytes.Index(data, []byte{version, 0xff, 0xff, 0xff, 0, 0, 1, byte(wordSize)}); at >= 0 {
			return data[at:]
		}
	}
	return nil
}

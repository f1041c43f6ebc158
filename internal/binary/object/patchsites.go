package object

import (
	"bytes"
	"debug/elf"
	"slices"
)

// The tables of patch sites, which GCC and Clang write for tracers and live patchers.
const (
	PatchableEntries = "__patchable_function_entries"
	McountLocations  = "__mcount_loc"
)

// A PatchSite is a place that one of those tables lists.
type PatchSite struct {
	At    int
	Table string
}

func isPatchTable(s *elf.Section) bool {
	return (s.Name == PatchableEntries || s.Name == McountLocations) && s.Type != elf.SHT_NOBITS
}

// readPatchSites passes over an entry that points at no code, as a linker leaves for a function that it discards.
func (r *elfReader) readPatchSites() error {
	if !slices.ContainsFunc(r.file.Sections, isPatchTable) {
		return nil
	}
	if comment := r.file.Section(".comment"); comment != nil {
		makers, err := r.content(comment)
		if err != nil {
			return err
		}
		r.Compiled = bytes.Contains(makers, []byte("GCC")) || bytes.Contains(makers, []byte("clang"))
	}
	// The relocations of an object are by table and offset. Those for the loader are by address.
	type field struct{ table, offset uint64 }
	type patch struct {
		relocation
		withAddend bool
	}
	patches := map[field]patch{}
	for _, s := range r.file.Sections {
		table, withAddends := uint64(s.Info), s.Type == elf.SHT_RELA //nolint:misspell // ELF's name
		switch {
		case s.Type != elf.SHT_REL && !withAddends:
			continue
		case r.Linked && s.Flags&elf.SHF_ALLOC != 0:
			table = 0
		case r.Linked, table >= uint64(len(r.file.Sections)), !isPatchTable(r.file.Sections[table]):
			continue
		}
		content, err := r.content(s)
		if err != nil {
			return err
		}
		for _, rel := range r.relocations(content, withAddends) {
			patches[field{table, rel.offset}] = patch{rel, withAddends}
		}
	}
	for i, s := range r.file.Sections {
		if !isPatchTable(s) {
			continue
		}
		content, err := r.content(s)
		if err != nil {
			return err
		}
		for at := 0; at+r.wordSize <= len(content); at += r.wordSize {
			key, value := field{uint64(i), uint64(at)}, word(content[at:at+r.wordSize])
			if r.Linked {
				key = field{0, s.Addr + uint64(at)}
			}
			p := patches[key]
			if p.withAddend {
				value = p.addend
			}
			if section, offset := r.pointee(p.symbol, value); section != nil && offset < uint64(len(section.Code)) {
				section.PatchSites = append(section.PatchSites, PatchSite{int(offset), s.Name})
			}
		}
	}
	return nil
}

// pointee finds a value that is relative to a symbol in an object, and an address in a linked file.
func (r *elfReader) pointee(symbol, value uint64) (*Section, uint64) {
	if i, offset, ok := r.Locate(value); ok && symbol == 0 && value != 0 {
		return r.Sections[i], uint64(offset)
	}
	if r.Linked || symbol == 0 || symbol > uint64(len(r.symbols)) {
		return nil, 0
	}
	section, offset := r.place(r.symbols[symbol-1])
	return section, offset + value
}

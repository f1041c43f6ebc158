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
func (r *elfReader) readPatchSites() {
	if !slices.ContainsFunc(r.file.Sections, isPatchTable) {
		return
	}
	makers := r.content(r.file.Section(".comment"))
	r.Clang = bytes.Contains(makers, []byte("clang"))
	r.Compiled = r.Clang || bytes.Contains(makers, []byte("GCC"))
	// The relocations of an object are by table and offset. Those for the loader are by address, and have no table.
	type field struct {
		table  *elf.Section
		offset uint64
	}
	patches := map[field]relocation{}
	for _, s := range r.file.Sections {
		if table := r.patchedBy(s); table != nil && isPatchTable(table) || r.Linked && holdsRelocations(s) && s.Flags&elf.SHF_ALLOC != 0 {
			for _, rel := range r.relocations(s) {
				patches[field{table, rel.offset}] = rel
			}
		}
	}
	for _, s := range r.file.Sections {
		if !isPatchTable(s) {
			continue
		}
		key := field{s, 0}
		if r.Linked {
			key = field{nil, s.Addr}
		}
		for content := r.content(s); len(content) >= r.wordSize; content = content[r.wordSize:] {
			if section, offset := r.pointee(content[:r.wordSize], patches[key]); section != nil && offset < uint64(len(section.Code)) {
				section.PatchSites = append(section.PatchSites, PatchSite{int(offset), s.Name})
			}
			key.offset += uint64(r.wordSize)
		}
	}
}

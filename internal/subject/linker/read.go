package linker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/linked"
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
)

// readObject returns the sections of an object file that have bytes, by the label at their start.
func readObject(content []byte) (map[string]*object.Section, error) {
	sections := map[string]*object.Section{}
	for o, err := range object.Read(objectFile, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))) {
		if err != nil {
			return nil, err
		}
		for _, s := range o.Sections {
			slices.Sort(s.Relocations)
			sections[s.Symbol(0)] = s
		}
	}
	return sections, nil
}

// assembled finds the entry in an object file. It fails if the assembler has given a sequence other bytes than its form has.
func (e *entry) assembled(sections map[string]*object.Section) (*link.Result, error) {
	result := &link.Result{Sections: make([]link.Section, len(e.sections)), Sequences: slices.Clone(e.sequences)}
	for n := range result.Sections {
		if s := sections[sectionLabel(e.first+n)]; s != nil {
			result.Sections[n] = link.Section{Code: s.Code, Relocations: s.Relocations}
		}
		if opening := e.sections[n][0]; opening.Kind == layout.SectionItem {
			result.Sections[n].Number = opening.N
		}
	}
	ends := make([]int, len(e.sections))
	for i := range result.Sequences {
		s := &result.Sequences[i]
		section := &result.Sections[s.Section]
		place, found := s.Find(section.Code, section.Relocations, ends[s.Section])
		if !found {
			return nil, fmt.Errorf("the assembler does not encode %s as % X", layout.SequenceItem(s.Sequence), s.Code())
		}
		s.Place, ends[s.Section] = place, place.End
	}
	return result, nil
}

func (l *linker) load(content []byte, s setting) (*link.Program, error) {
	file, err := linked.Read(content)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its output cannot be read: %w", err)
	case file.Mode != s.mode:
		return nil, fmt.Errorf("its output is not %d-bit code", s.mode)
	case len(file.Symbols) == 0:
		return nil, errors.New("its output has no symbol table, by which the code is found: do not strip it")
	}
	return link.Load(file, s.product, slices.ContainsFunc(l.flags, bindsLocally))
}

var errReordered = errors.New("the linker changes the order of the input sections")

// locate completes the entry's result from the linked program, and returns its code.
func (e *entry) locate(result *link.Result, p *link.Program) ([]byte, error) {
	addresses := make([]uint64, len(e.sections)+2)
	for i := range addresses {
		label := sectionLabel(e.first - 1 + i)
		address, listed := p.Symbols[label]
		if !listed {
			return nil, fmt.Errorf("the symbol table has no %s", label)
		}
		addresses[i] = address
	}
	for i := range result.Sequences {
		if err := p.Lacks(&result.Sequences[i].Sequence); err != nil {
			return nil, err
		}
	}
	if len(e.sections) > 1 && !slices.IsSorted(addresses) {
		return nil, errReordered
	}
	for n := range result.Sections {
		result.Sections[n].Address = addresses[1+n]
	}
	const half = link.GuardSize / 2
	result.Program = p
	result.Before = p.Bytes(addresses[0]+link.GuardSize-half, half)
	result.After = p.Bytes(addresses[len(addresses)-1], half)
	code := result.Code()
	if code == nil || result.Before == nil || result.After == nil {
		return nil, errors.New("the code is not in a segment of the output")
	}
	return code, nil
}

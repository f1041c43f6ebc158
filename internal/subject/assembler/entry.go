package assembler

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// An entry is a request as it stands in a file.
type entry struct {
	layout.Request
	asked   layout.Case
	setting setting

	boundary  int         // its largest
	period    int         // the power of two modulo which its address matters
	size      int         // at most, of its right output
	spread    uint64      // at most, between two of its labels
	sectionOf map[int]int // of each label outside section 0, or nil if it has no sections

	sourceAt int // where its lines start in the file that was last written

	index  int // among the requests that were asked together
	answer *layout.Reply
}

// A setting is what all cases in one file share.
type setting struct {
	mode       oracle.Mode
	context    layout.Context
	bundleSize int  // or 0
	refers     bool // they refer to labels, which costs a tool far more than padding does
	doubtful   bool // the tool may be right to refuse them
}

// Every case is placed modulo leastPeriod, on which nasm starts a section.
// One with instructions is placed modulo branchPeriod, the widest boundary to which a variant aligns branches.
const (
	leastPeriod  = 4
	branchPeriod = 64
)

func (a *assembler) newEntries(requests ...layout.Request) []*entry {
	memory, entries := make([]entry, len(requests)), make([]*entry, len(requests))
	for i := range requests {
		e := &memory[i]
		*e = entry{Request: requests[i], asked: requests[i].Case(), index: i}
		e.measure()
		e.setting.doubtful = a.formatCannotAlign(e) || e.setting.refers && !e.asked.SurelyFits(a.policy())
		entries[i] = e
	}
	return entries
}

// measure fills in what follows from the items alone.
func (e *entry) measure() {
	e.setting = setting{mode: e.Mode, context: e.Context, bundleSize: e.asked.Bundle}
	e.boundary = e.asked.Bundle
	lowest, highest, section := e.Pos, e.Pos, 0
	for i := range e.asked.Items {
		it := &e.asked.Items[i]
		e.boundary = max(e.boundary, it.Boundary)
		e.size += it.MostBytes()
		switch {
		case it.Kind.UsesLabel():
			e.setting.refers = true
		case it.Kind == layout.ExternItem:
			lowest, highest = min(lowest, it.Value), max(highest, it.Value)
		case it.Kind == layout.SectionItem:
			section = it.N
			if e.sectionOf == nil {
				e.sectionOf = map[int]int{}
			}
		case it.Kind == layout.LabelItem && section != 0:
			e.sectionOf[it.N] = section
		}
	}
	e.period = max(e.boundary, branchPeriod)
	if e.asked.Bare {
		e.period = max(e.boundary, leastPeriod)
	}
	e.size += 2 * e.period
	e.spread = highest - lowest + uint64(e.size)
}

// gap is the fill that puts the entry at its address, in a section that has lead more bytes before it.
func (e *entry) gap(lead int) int { return int((e.Pos - uint64(lead)) & uint64(e.period-1)) }

func (e *entry) placement(number, lead int) placement {
	return placement{number: number, origin: int64(e.Pos) - int64(lead+e.gap(lead)), of: e}
}

// after is the bytes that the lines of the entry put after its reply.
func (e *entry) after() string {
	if kind := e.Item().Kind; kind != layout.BundlePadding && kind != layout.BundleEndPadding {
		return ""
	}
	_, code := groupOf(e.Length, e.Mode)
	return code
}

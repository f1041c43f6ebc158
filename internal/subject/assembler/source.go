package assembler

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A source file has this layout, whatever the tool and its output format:
//
//	tag 0, INC EAX
//	for each padding:  fill, tag, CLD, the padding, the code after it, tag
//	for each layout:   a section, fill, tag, CLD, the items, tag
//
// A tag is eight bytes that occur once. So the output need not be parsed, and
// neither the bytes of a padding nor its length can mislead the reader.
const (
	tagSize  = 8
	leadSize = tagSize + len(cldByte)
	tagMagic = 0x5e_d1_7a_a7
)

func tag(n int) uint64 { return tagMagic<<32 | uint64(n) }

// A setting is what all cases in one file share.
type setting struct {
	mode       oracle.Mode
	context    layout.Context
	bundleSize int // or 0
	layouts    bool

	// realign starts each case from a boundary. Without it the file is far
	// quicker to assemble, but a padding of the wrong length misplaces the rest.
	realign bool
}

// An entry is a request as it stands in a file.
type entry struct {
	layout.Request
	items   []layout.Item // of a layout
	pad     code          // of any other
	setting setting
	period  int // the power of two modulo which its position matters
	size    int // at most, of its right output

	index  int // among the requests that were asked together
	answer *layout.Reply
}

// branchPeriod is the widest boundary to which a variant aligns branches.
const branchPeriod = 64

func (a *assembler) newEntries(requests ...layout.Request) []*entry {
	return a.entriesIn(new([]layout.Item), requests)
}

// entriesIn appends the items of all the entries to one slice.
func (a *assembler) entriesIn(items *[]layout.Item, requests []layout.Request) []*entry {
	entries := make([]*entry, len(requests))
	for i, r := range requests {
		first := len(*items)
		*items = append(*items, r.Items...)
		e := &entry{Request: r, items: (*items)[first:], pad: a.pad(r), index: i}
		e.setting = setting{mode: r.Mode, context: r.Context, bundleSize: r.BundleSize(), layouts: r.Op == layout.Layout}
		if e.setting.layouts {
			e.setting.bundleSize, _ = layout.Settings(e.items)
		}
		e.period = max(1, r.Boundary, e.setting.bundleSize)
		for _, it := range e.items {
			e.period, e.size = max(e.period, it.Boundary, branchPeriod), e.size+it.MostBytes()
		}
		e.size += 3*e.period + r.Length
		entries[i] = e
	}
	return entries
}

// distance returns how far it is from an offset to the next that is right for the request.
func (e *entry) distance(offset int) int { return int((e.Pos - uint64(offset)) & uint64(e.period-1)) }

// origin is the address of a section in which the entry comes after a fill and lead more bytes.
// If the entry lies lower than that, it is moved up by its period.
func (e *entry) origin(lead int) uint64 {
	return e.Pos - min(e.Pos, uint64(lead+e.distance(lead)))
}

func (a *assembler) header(s setting) string {
	text := a.syntax.begin(s.mode) + a.variant.preamble
	if s.bundleSize != 0 {
		text += a.syntax.bundles(s.bundleSize)
	}
	return text
}

func (a *assembler) footer(s setting) string {
	switch {
	case s.context != layout.MixedMode:
		return ""
	case s.mode == oracle.Mode16:
		return a.syntax.switchTo(oracle.Mode32)
	}
	return a.syntax.switchTo(oracle.Mode16)
}

// lead is the one byte before the padding.
func (a *assembler) lead(s setting) string {
	text := a.syntax.cld
	if s.context == layout.AfterData {
		text = string(appendNumber(nil, a.syntax.byteData, uint64(cldByte[0])))
	}
	if s.layouts || padsWithPrefixes(a.allFlags()) {
		text += a.syntax.seal
	}
	return text
}

func (a *assembler) fill(n int) string {
	if n == 0 {
		return ""
	}
	return a.syntax.fill(n, 0xcc)
}

// write returns the source of the entries.
func (a *assembler) write(s setting, entries []*entry) []byte {
	room := 0
	for _, e := range entries {
		room += 128 + 32*len(e.items)
	}
	source := appendNumber(append(make([]byte, 0, room), a.header(s)...), a.syntax.quadData, tag(0))
	source = append(source, a.syntax.incEAX...)
	offset, labels := tagSize+len(incEAXBytes[s.mode]), 0
	lead := a.lead(s)
	for i, e := range entries {
		if e.setting.bundleSize != s.bundleSize {
			s.bundleSize = e.setting.bundleSize
			source = append(source, a.syntax.bundles(max(1, s.bundleSize))...) // a size of 1 turns them off
		}
		if s.layouts && a.syntax.section != nil {
			source, offset = append(source, a.syntax.section(i+1, e.origin(leadSize))...), 0
		} else if (s.layouts || s.realign && i > 0) && e.period > 1 {
			source, offset = append(source, a.syntax.alignAnyhow(e.period)...), 0
		}
		gap := e.distance(offset + leadSize)
		source = append(source, a.fill(gap)...)
		source = appendNumber(source, a.syntax.quadData, tag(2*i+1))
		source = append(append(source, lead...), e.pad.source...)
		source, labels = a.appendItems(source, e, labels)
		offset += gap + leadSize + e.RightLength() + len(e.pad.after) + tagSize
		source = appendNumber(source, a.syntax.quadData, tag(2*i+2))
	}
	return append(source, a.footer(s)...)
}

// read takes the paddings out of an output file. One that is not where the
// source puts it gets an Error reply.
func read(output []byte, mode oracle.Mode, cases []*entry) ([]layout.Reply, *failure) {
	var tagBytes [tagSize]byte
	find := func(from, n int) int {
		binary.LittleEndian.PutUint64(tagBytes[:], tag(n))
		if i := bytes.Index(output[from:], tagBytes[:]); i >= 0 {
			return from + i
		}
		return -1
	}
	origin := find(0, 0)
	if origin < 0 {
		return nil, failed(layout.Error, "its output does not hold the bytes of the source", "")
	}
	extents, err := extentsOf(output)
	if err != nil {
		return nil, failed(layout.Error, "its object file cannot be read: "+err.Error(), "")
	}
	if output = output[origin:]; !bytes.HasPrefix(output[tagSize:], []byte(incEAXBytes[mode])) {
		return nil, failed(layout.Error, fmt.Sprintf("its output is not %d-bit x86 code", mode), "")
	}
	replies := make([]layout.Reply, len(cases))
	end := 0
	for i, e := range cases {
		start := find(end, 2*i+1)
		if start >= 0 {
			start += tagSize
			end = find(start, 2*i+2)
		}
		if start < 0 || end < 0 {
			return nil, failed(layout.Error, "its output lacks the data around the padding", "")
		}
		padding, hasLead := bytes.CutPrefix(output[start:end], []byte(cldByte))
		padding, hasAfter := bytes.CutSuffix(padding, []byte(e.pad.after))
		switch {
		case !hasLead || !hasAfter:
			replies[i] = layout.Reply{Status: layout.Error, Text: "the instructions next to the padding are not those of the source"}
		case e.Op != layout.Layout && e.distance(start+len(cldByte)) != 0: // a section may lie anywhere in a file
			replies[i] = layout.Reply{Status: layout.Error, Text: "the padding does not start where the source puts it"}
		default:
			replies[i].Code = padding[:len(padding):len(padding)]
			replies[i].Section = sectionAt(extents, origin+start)
		}
	}
	return replies, nil
}

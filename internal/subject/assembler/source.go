package assembler

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// A source file has this layout, whatever the tool and its output format:
//
//	tag 0, INC EAX
//	for each case:  fill, tag, CLD, the padding, the code after it, tag
//
// A tag is eight bytes that occur once. So the output need not be parsed, and
// neither the bytes of a padding nor its length can mislead the reader.
const (
	tagSize  = 8
	tagMagic = 0x5e_d1_7a_a7
)

func tag(n int) uint64 { return tagMagic<<32 | uint64(n) }

// A setting is what all cases in one file share.
type setting struct {
	mode       oracle.Mode
	context    layout.Context
	bundleSize int // or 0

	// realign starts each case from a boundary. Without it the file is far
	// quicker to assemble, but a padding of the wrong length misplaces the rest.
	realign bool
}

func settingOf(r layout.Request) setting {
	s := setting{mode: r.Mode, context: r.Context}
	if isBundle(r.Op) {
		s.bundleSize = r.Boundary
	} else if r.Context == layout.Bundled {
		s.bundleSize = layout.BundledSize
	}
	return s
}

// period is the power of two modulo which the position of a padding matters.
func period(r layout.Request) int { return max(1, r.Boundary, settingOf(r).bundleSize) }

// distance returns how far it is from an offset to the next that is right for the request.
func distance(offset int, r layout.Request) int {
	return int((r.Pos - uint64(offset)) & uint64(period(r)-1))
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
	if s.context == layout.AfterData {
		return fmt.Sprintf(a.syntax.byteData, cldByte[0])
	}
	return a.syntax.cld
}

func (a *assembler) fill(n int) string {
	if n == 0 {
		return ""
	}
	return a.syntax.fill(n)
}

// write returns the source of the cases, and the bytes that follow each padding.
func (a *assembler) write(s setting, cases []layout.Request) (source []byte, after []string) {
	source = fmt.Appendf([]byte(a.header(s)), a.syntax.quadData, tag(0))
	source = append(source, a.syntax.incEAX...)
	offset := tagSize + len(incEAXBytes[s.mode])
	lead := a.lead(s)
	for i, r := range cases {
		if s.realign && i > 0 && period(r) > 1 {
			source, offset = append(source, a.syntax.alignAnyhow(period(r))...), 0
		}
		offset += tagSize + len(cldByte)
		gap, pad := distance(offset, r), a.pad(r)
		offset += gap + rules.RightLength(r) + len(pad.after) + tagSize
		source = append(source, a.fill(gap)...)
		source = fmt.Appendf(source, a.syntax.quadData, tag(2*i+1))
		source = append(append(source, lead...), pad.source...)
		source = fmt.Appendf(source, a.syntax.quadData, tag(2*i+2))
		after = append(after, pad.after)
	}
	return append(source, a.footer(s)...), after
}

// read takes the paddings out of an output file. One that is not where the
// source puts it gets an Error reply.
func read(output []byte, mode oracle.Mode, cases []layout.Request, after []string) ([]layout.Reply, *failure) {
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
	if output = output[origin:]; !bytes.HasPrefix(output[tagSize:], []byte(incEAXBytes[mode])) {
		return nil, failed(layout.Error, fmt.Sprintf("its output is not %d-bit x86 code", mode), "")
	}
	replies := make([]layout.Reply, len(cases))
	end := 0
	for i, r := range cases {
		start := find(end, 2*i+1)
		if start >= 0 {
			start += tagSize
			end = find(start, 2*i+2)
		}
		if start < 0 || end < 0 {
			return nil, failed(layout.Error, "its output lacks the data around the padding", "")
		}
		padding, hasLead := bytes.CutPrefix(output[start:end], []byte(cldByte))
		padding, hasAfter := bytes.CutSuffix(padding, []byte(after[i]))
		switch {
		case !hasLead || !hasAfter:
			replies[i] = layout.Reply{Status: layout.Error, Text: "the instructions next to the padding are not those of the source"}
		case distance(start+len(cldByte), r) != 0:
			replies[i] = layout.Reply{Status: layout.Error, Text: "the padding does not start where the source puts it"}
		default:
			replies[i].Code = padding[:len(padding):len(padding)]
		}
	}
	return replies, nil
}

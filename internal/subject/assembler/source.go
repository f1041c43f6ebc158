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
//	for each case:  a section, tag, fill, CLD, the items, tag
//
// A tag is eight bytes that occur once. So the code is found without parsing the output, and neither the bytes
// of a case nor its length can mislead the reader. The fill puts the case at its address, modulo its period.
const (
	tagSize  = 8
	leadSize = tagSize + len(cldByte)
	tagMagic = 0x5e_d1_7a_a7
)

func tag(n int) uint64 { return tagMagic<<32 | uint64(n) }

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

// addLead writes the one byte before a case.
func (w *writer) addLead(context layout.Context) {
	if context == layout.AfterData {
		w.addBytes(cldByte)
	} else {
		w.add(w.cld)
	}
	w.add(w.seal)
}

// write returns the source of the entries, and notes in each where its lines start.
func (a *assembler) write(s setting, entries []*entry) []byte {
	room := 0
	for _, e := range entries {
		room += 160 + 20*len(e.asked.Items)
	}
	w := a.newWriter(s.mode)
	w.text = append(make([]byte, 0, room), a.header(s)...)
	w.addData(tagSize, tag(0))
	w.add(w.incEAX)
	for i, e := range entries {
		e.sourceAt = len(w.text)
		w.add(w.open(e.placement(i+1, leadSize)))
		if e.setting.bundleSize != s.bundleSize {
			s.bundleSize = e.setting.bundleSize
			w.add(w.bundles(max(1, s.bundleSize))) // a size of 1 turns them off
		}
		w.beginCase(&e.asked, i+1, leadSize+e.gap(leadSize))
		w.addData(tagSize, tag(2*i+1))
		w.addFill(e.gap(leadSize))
		w.addLead(s.context)
		w.addItems(&e.asked)
		w.addData(tagSize, tag(2*i+2))
	}
	w.add(a.footer(s))
	return w.text
}

// read takes the code of each case out of an output file. One that is not where the source puts it gets an Error reply.
func read(output []byte, mode oracle.Mode, cases []*entry) ([]layout.Reply, *failure) {
	// after returns the offset that follows a tag, or -1.
	after := func(n, from int) int {
		var tagBytes [tagSize]byte
		binary.LittleEndian.PutUint64(tagBytes[:], tag(n))
		if i := bytes.Index(output[from:], tagBytes[:]); i >= 0 {
			return from + i + tagSize
		}
		return -1
	}
	end := after(0, 0)
	if end < 0 {
		return nil, failed(layout.Error, "its output does not hold the bytes of the source", "")
	}
	if !bytes.HasPrefix(output[end:], []byte(incEAXBytes[mode])) {
		return nil, failed(layout.Error, fmt.Sprintf("its output is not %d-bit x86 code", mode), "")
	}
	extents, err := extentsOf(output)
	if err != nil {
		return nil, failed(layout.Error, "its object file cannot be read: "+err.Error(), "")
	}
	replies := make([]layout.Reply, len(cases))
	for i, e := range cases {
		start := after(2*i+1, end)
		if start >= 0 {
			end = after(2*i+2, start)
		}
		if start < 0 || end < 0 {
			return nil, failed(layout.Error, "its output lacks the data around the code", "")
		}
		replies[i] = e.replyIn(output[start : end-tagSize])
		replies[i].Section = sectionAt(extents, start)
	}
	return replies, nil
}

// replyIn takes the code of the entry out of the bytes between its tags.
func (e *entry) replyIn(between []byte) layout.Reply {
	gap := e.gap(leadSize)
	if len(between) <= gap || between[gap] != cldByte[0] {
		return layout.Reply{Status: layout.Error, Text: "the code does not start where the source puts it"}
	}
	code, hasAfter := bytes.CutSuffix(between[gap+len(cldByte):], []byte(e.after()))
	if !hasAfter {
		return layout.Reply{Status: layout.Error, Text: "the instructions after the padding are not those of the source"}
	}
	return layout.Reply{Code: code[:len(code):len(code)]}
}

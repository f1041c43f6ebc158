package fuzzcase

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// These are fixed, so that a stored crasher keeps its meaning.
const (
	layoutKinds = 20
	mostItems   = 256
	mostBytes   = 1 << 15 // of the items' own
	mostNumber  = 1 << 13

	// layoutMagic begins the data with which encodertest.Fuzz asks a layout, since each of its operation numbers has another meaning.
	layoutMagic = "\x00layout\x00"
)

// Layout is the layout of FuzzLayout: eight bytes of address, and then items. Any data makes a valid request.
func Layout(data []byte, mode, style uint8) Case {
	c := Case{Mode: pick(modes, mode)}
	c.Style = pick(styles[c.Mode], style)
	m, rest := mender{mode: c.Mode}, bytes.NewReader(data[min(8, len(data)):])
	for n := 0; rest.Len() > 0 && n < mostItems; n++ {
		m.add(readItem(rest))
	}
	m.finish()
	last := uint64(1)<<c.Mode - 1
	c.Requests = []layout.Request{layout.NewLayout(c.Mode, min(littleEndian(data)&last, last-uint64(m.size)), m.items)}
	return c
}

// LayoutSeed returns the arguments of FuzzLayout for a request, or for one like it if that is too large.
func LayoutSeed(r layout.Request, style encoder.Style) []any {
	return []any{layoutData(r), modeIndex(r.Mode), styleIndex(r.Mode, style)}
}

func layoutData(r layout.Request) []byte {
	data := binary.LittleEndian.AppendUint64(nil, r.Pos)
	for _, it := range r.Items {
		data = append(data, byte(slices.Index(layout.Kinds, it.Kind)))
		code, boundary, n := fieldsOf(it.Kind)
		if code {
			length := min(len(it.Code), 256)
			data = append(append(data, byte(length-1)), it.Code[:length]...)
		}
		if boundary {
			data = append(data, powerOf(it.Boundary))
		}
		if n && it.N < 0x80 {
			data = append(data, byte(it.N))
		} else if n {
			data = append(data, byte(it.N)|0x80, byte(it.N>>7))
		}
	}
	return data
}

func fieldsOf(kind *layout.Kind) (code, boundary, n bool) {
	switch kind {
	case layout.OpItem, layout.DataItem:
		return true, false, false
	case layout.AlignItem, layout.TrapItem, layout.BundlesItem:
		return false, true, false
	case layout.AlignMaxItem, layout.AlignOffsetItem, layout.AlignFillItem:
		return false, true, true
	}
	return false, false, kind.UsesLabel() || kind.Pads() || kind == layout.LabelItem
}

// readItem takes as few bytes as it can, and layoutData is its inverse. The item has
// valid fields, but for the bytes of an instruction, which may be any.
func readItem(rest *bytes.Reader) (it layout.Item) {
	next := func() int {
		b, _ := rest.ReadByte() // zero, past the end
		return int(b)
	}
	it.Kind = layout.Kinds[next()%layoutKinds]
	code, hasBoundary, n := fieldsOf(it.Kind)
	if code {
		data := make([]byte, next()+1)
		if it.Kind == layout.OpItem {
			data = data[:(len(data)-1)%oracle.MaxLength+1]
		}
		_, _ = rest.Read(data)
		it.Code = string(data)
	}
	if hasBoundary {
		it.Boundary = boundary(uint8(next()))
	}
	if n {
		if it.N = next(); it.N >= 0x80 {
			it.N = (it.N&0x7f | next()<<7) % mostNumber
		}
	}
	switch it.Kind {
	case layout.PatchItem:
		it.N = (it.N+oracle.MaxLength-1)%oracle.MaxLength + 1
	case layout.AlignFillItem:
		it.N &= 0xff
	case layout.BundlesItem:
		it.Boundary = max(it.Boundary, 16)
	}
	return it
}

// A mender makes any items a valid layout. It leaves those that are valid as they are.
type mender struct {
	mode        oracle.Mode
	items       []layout.Item
	size, group int // at most, of the code and of the open locked group
	bundle      int
	jcc, locked bool
	bound       [mostNumber]bool
}

func (m *mender) add(it layout.Item) {
	keep := true
	switch it.Kind {
	case layout.OpItem:
		it.Code = wholeInstruction(it.Code, m.mode)
		keep = it.Code != ""
	case layout.LabelItem:
		keep, m.bound[it.N] = !m.bound[it.N], true
	case layout.LockItem, layout.UnlockItem:
		keep = m.locked != (it.Kind == layout.LockItem)
		if keep {
			m.locked, m.group = !m.locked, 0
		}
	case layout.IACAStartItem, layout.IACAEndItem:
		keep = m.mode != oracle.Mode16
	case layout.BundlesItem:
		if keep = len(m.items) == 0 || len(m.items) == 1 && m.jcc; keep {
			m.bundle = it.Boundary
		}
	case layout.JCCItem:
		keep = len(m.items) == 0 || len(m.items) == 1 && m.bundle != 0
		m.jcc = m.jcc || keep
	}
	if !keep || m.size+it.MostBytes() > mostBytes {
		return
	}
	if m.size, m.group = m.size+it.MostBytes(), m.group+it.MostBytes(); m.locked && m.bundle != 0 && m.group > m.bundle {
		m.add(layout.Item{Kind: layout.UnlockItem})
	}
	m.items = append(m.items, it)
}

func (m *mender) finish() {
	m.add(layout.Item{Kind: layout.UnlockItem})
	for _, it := range m.items {
		if it.Kind.UsesLabel() {
			m.add(layout.Item{Kind: layout.LabelItem, N: it.N})
		}
	}
	if len(m.items) == 0 {
		m.add(layout.Item{Kind: layout.LabelItem})
	}
}

// wholeInstruction returns the first of code and zeros, or "" unless every CPU takes that for one that may stand anywhere.
func wholeInstruction(code string, mode oracle.Mode) string {
	filled := oracle.NewInput([]byte(code))
	inst := model.Decode(filled.Bytes[:], mode)
	isXBegin := inst.Is(0, 0xc7) && inst.ModRM == 0xf8
	if flow := inst.Flow(); flow == model.Jump || flow == model.Branch || flow == model.Call || isXBegin ||
		inst.Class == oracle.Invalid || inst.Effect&oracle.Varies != 0 {
		return ""
	}
	return string(filled.Bytes[:inst.Length])
}

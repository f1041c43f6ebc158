package fuzzcase

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// These are fixed, so that a stored crasher keeps its meaning.
const (
	firstKinds = 20  // the rows of layout.Kinds that data without allKinds chooses from
	kindCodes  = 128 // the most rows that a byte can name
	mostItems  = 256
	mostBytes  = 1 << 15 // of the items' own
	mostNumber = 1 << 13

	// allKinds begins data whose items may be of any row. In other data, each byte names one of the first rows.
	allKinds = "\xa7all"

	// layoutMagic begins the data with which encodertest.Fuzz asks a layout, since each of its operation numbers has another meaning.
	layoutMagic = "\x00layout\x00"
)

// Layout is the layout of FuzzLayout: eight bytes of address, and then items. An item is
// a byte for its row of layout.Kinds, and then that row's fields. Any data makes a valid request.
func Layout(data []byte, mode, style uint8) Case {
	c := Case{Mode: pick(modes, mode)}
	c.Style = pick(styles[c.Mode], style)
	data, hasAllKinds := bytes.CutPrefix(data, []byte(allKinds))
	in := itemReader{data: data, mode: c.Mode, hasAllKinds: hasAllKinds}
	in.base = littleEndian(in.take(8)) & layout.LastAddress(c.Mode)
	m := mender{mode: c.Mode}
	for n := 0; len(in.data) > 0 && n < mostItems; n++ {
		m.add(in.item())
	}
	c.Requests = []layout.Request{m.finish(in.base)}
	return c
}

// LayoutSeed returns the arguments of FuzzLayout for a request, or for one like it if that is too large.
func LayoutSeed(r layout.Request, style encoder.Style) []any {
	return []any{layoutData(r), modeIndex(r.Mode), styleIndex(r.Mode, style)}
}

// layoutData is the inverse of Layout.
func layoutData(r layout.Request) (data []byte) {
	if slices.ContainsFunc(r.Items, func(it layout.Item) bool { return slices.Index(layout.Kinds, it.Kind) >= firstKinds }) {
		data = []byte(allKinds)
	}
	data = binary.LittleEndian.AppendUint64(data, r.Pos)
	for i := range r.Items {
		it := &r.Items[i]
		data = append(data, byte(slices.Index(layout.Kinds, it.Kind)))
		for _, field := range it.Kind.Fields {
			data = appendField(data, field, it, r.Pos)
		}
	}
	return data
}

func appendField(data []byte, field layout.Field, it *layout.Item, base uint64) []byte {
	switch n := field.Get(it); {
	case field.IsCode():
		length := min(len(it.Code), 256)
		return append(append(data, byte(length-1)), it.Code[:length]...)
	case field.IsPowerOfTwo():
		return append(data, powerOf(int(n)))
	case field.Holds == layout.AddressField:
		return binary.LittleEndian.AppendUint64(data, n-base)
	case field.Holds == layout.ValueField:
		return binary.LittleEndian.AppendUint64(data, n)[:len(data)+bytesOf(field)]
	case n < 0x80:
		return append(data, byte(n))
	default:
		return append(data, byte(n)|0x80, byte(n>>7))
	}
}

func bytesOf(field layout.Field) int { return (bits.Len64(field.Most) + 7) / 8 }

// An itemReader takes as few bytes for each item as it can, so that most mutations change something.
type itemReader struct {
	data        []byte
	mode        oracle.Mode
	base        uint64
	hasAllKinds bool
}

// take returns the next n bytes, which are zeros past the end.
func (r *itemReader) take(n int) []byte {
	taken := make([]byte, n)
	r.data = r.data[copy(taken, r.data):]
	return taken
}

func (r *itemReader) next() (b byte) {
	if len(r.data) > 0 {
		b, r.data = r.data[0], r.data[1:]
	}
	return b
}

// item has valid fields, but for the bytes of an instruction, which may be any.
func (r *itemReader) item() layout.Item {
	code := int(r.next())
	it := layout.Item{Kind: layout.Kinds[code%firstKinds]}
	if r.hasAllKinds && code%kindCodes < len(layout.Kinds) {
		it.Kind = layout.Kinds[code%kindCodes]
	}
	for _, field := range it.Kind.Fields {
		switch field.Holds {
		case layout.InstructionField:
			it.Code = string(r.take(int(r.next())%oracle.MaxLength + 1))
		case layout.BytesField:
			it.Code = string(r.take(int(r.next()) + 1))
		default:
			field.Set(&it, r.number(field))
		}
	}
	return it
}

func (r *itemReader) number(field layout.Field) uint64 {
	switch field.Holds {
	case layout.BoundaryField:
		return min(max(uint64(boundary(r.next())), field.Least), field.Most)
	case layout.WidthField:
		return max(1<<(int(r.next())%bits.Len64(field.Most)), field.Least)
	case layout.AddressField: // as a distance, since the edges are where it is small or near 2 GiB
		return (r.base + littleEndian(r.take(8))) & layout.LastAddress(r.mode)
	case layout.ValueField:
		return min(max(littleEndian(r.take(bytesOf(field))), field.Least), field.Most)
	}
	n := uint64(r.next())
	if n >= 0x80 {
		n = (n&0x7f | uint64(r.next())<<7) % mostNumber
	}
	values := field.Most - field.Least + 1
	return field.Least + (n+values-field.Least%values)%values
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
	if it.Kind == layout.OpItem {
		it.Code = wholeInstruction(it.Code, m.mode)
	}
	if !m.admit(&it) || m.size+it.MostBytes() > mostBytes {
		return
	}
	m.size += it.MostBytes()
	m.group += it.MostBytes()
	if m.locked && (it.Kind == layout.SectionItem || m.bundle != 0 && m.group > m.bundle) {
		m.add(layout.Item{Kind: layout.UnlockItem})
	}
	m.items = append(m.items, it)
}

// admit reports whether an item may come next, and if so notes what it changes.
func (m *mender) admit(it *layout.Item) bool {
	switch kind := it.Kind; {
	case kind == layout.OpItem:
		return it.Code != ""
	case kind.Flaw != nil && kind.Flaw(it, m.mode) != "":
		return false
	case kind.Binds:
		if m.bound[it.N] {
			return false
		}
		m.bound[it.N] = true
	case kind == layout.LockItem, kind == layout.UnlockItem:
		if m.locked == (kind == layout.LockItem) {
			return false
		}
		m.locked = !m.locked
		m.group = 0
	case kind == layout.BundlesItem:
		if len(m.items) > 1 || len(m.items) == 1 && !m.jcc {
			return false
		}
		m.bundle = it.Boundary
	case kind == layout.JCCItem:
		if len(m.items) > 1 || len(m.items) == 1 && m.bundle == 0 {
			return false
		}
		m.jcc = true
	}
	return true
}

// finish closes what is open, and lowers the base until the code fits below the end of the address space.
func (m *mender) finish(base uint64) layout.Request {
	m.add(layout.Item{Kind: layout.UnlockItem})
	for _, it := range m.items {
		for _, field := range it.Kind.Fields {
			if field.IsLabel() {
				m.add(layout.Item{Kind: layout.LabelItem, N: int(field.Get(&it))})
			}
		}
	}
	r := layout.NewLayout(m.mode, base, m.items)
	last := layout.LastAddress(m.mode)
	without := func(kind *layout.Kind) {
		r.Items = slices.DeleteFunc(r.Items, func(it layout.Item) bool { return it.Kind == kind })
	}
	if uint64(new(r.Case()).MostBytes()) > last { // with the gaps between the sections
		without(layout.SectionItem)
	}
	r.Pos = min(base, last-uint64(new(r.Case()).MostBytes()))
	gen.OrderUnsigned(&r)
	if layout.Has(r.Items, layout.ULEBItem) && layout.CheckItems(r.Mode, r.Pos, r.Items) != nil { // one with an extern label is negative
		without(layout.ULEBItem)
	}
	if len(r.Items) == 0 {
		r.Items = []layout.Item{{Kind: layout.LabelItem}}
	}
	return r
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

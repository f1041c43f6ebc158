package codemap

import (
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An object is read in one mode, because no file says where its mode changes. A boot
// loader or a kernel does change it, and then its right code can read as faulty padding.
//
// Two things must be seen before a place is taken to be such code. The object has an
// instruction that changes the mode or prepares to, which an ordinary program has not.
// And the bytes around the place read as well in another mode.

// MayBeInAnotherMode reports whether the item at an offset may be code of another mode than the object's.
func (m *Map) MayBeInAnotherMode(at int) bool {
	if !m.file.changesMode() {
		return false
	}
	code := m.surroundings(at)
	own := likelihood(code, m.Mode)
	// Code of 32 bits mostly reads just the same as code of 64, which shows itself only by its REX prefixes.
	if m.Mode == oracle.Mode64 && likelihood(code, oracle.Mode32) == own {
		return true
	}
	return max(likelihood(code, oracle.Mode16), likelihood(code, oracle.Mode32), likelihood(code, oracle.Mode64)) > own
}

func (m *Map) hasModeChange() bool {
	for item := range m.Items() {
		if m.IsProven(item.At) && (isFarTransfer(&item.Inst) || preparesModeChange(&item.Inst)) {
			return true
		}
	}
	return false
}

// changesMode decodes the whole object again, so it is worked out only when it is first asked.
func (f *file) changesMode() bool {
	if f.hasModeChange == nil {
		f.hasModeChange = new(slices.ContainsFunc(f.maps, (*Map).hasModeChange))
	}
	return *f.hasModeChange
}

// isFarTransfer reports a jump, call or return that loads CS, on which the mode depends.
func isFarTransfer(in *model.Inst) bool {
	reg := in.ModRM >> 3 & 7
	return in.Is(0, 0x9a) || in.Is(0, 0xea) || in.Is(0, 0xca) || in.Is(0, 0xcb) || in.Is(0, 0xcf) || in.Is(0, 0xff) && (reg == 3 || reg == 5)
}

// preparesModeChange reports LGDT, or a MOV to a control register. These are the same in every mode, while a direct far jump is invalid in 64-bit mode.
func preparesModeChange(in *model.Inst) bool {
	return in.Is(1, 0x22) || in.Is(1, 0x01) && in.ModRM < 0xc0 && in.ModRM>>3&7 == 2
}

// surroundings gives the code near an offset that must be in the same mode as it. That is its
// function if the file states the bounds, and otherwise its straight run. A far transfer ends both.
func (m *Map) surroundings(at int) []byte {
	const reach = 256
	bounds, _ := m.Function(at)
	isBounded := m.isBounded(at)
	divides := func(item *Item) bool {
		return isFarTransfer(&item.Inst) || !isBounded && PassageOf(&item.Inst) == Stops
	}
	start, end := at, at
	for start > max(bounds.Start, at-reach) {
		item, ok := m.Holding(start - 1)
		if !ok || divides(&item) {
			break
		}
		start = item.At
	}
	for end < min(bounds.End, at+reach) {
		item, ok := m.Holding(end)
		if !ok {
			break
		}
		end = item.End
		if divides(&item) {
			break
		}
	}
	return m.Code[max(start, at-reach):min(end, at+reach)]
}

// likelihood is how much a straight reading of some bytes in a mode looks like a program.
func likelihood(code []byte, mode oracle.Mode) (sum int) {
	for len(code) > 0 {
		in := model.Decode(code, mode)
		if in.Flaw == model.CutOff {
			break
		}
		if in.Length == 0 {
			sum -= plausible
		} else {
			sum += weight(&in)
		}
		code = code[max(in.Length, 1):]
	}
	return sum
}

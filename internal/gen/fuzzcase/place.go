package fuzzcase

import (
	"bytes"
	"encoding/binary"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// A place is eight bytes of address. If anySize follows them, then the next byte is the power of
// the boundary and the rest is the length, in place of the target's own small numbers. Long
// paddings take all the time; this way only the offspring of a few seeds ask for them.
const anySize = 0xa7

// placed gives r the position, and any sizes, that a place holds.
func placed(r layout.Request, place []byte) layout.Request {
	r.Pos = littleEndian(place)
	switch {
	case len(place) > 9 && place[8] == anySize:
		r.Boundary, r.Length = 1<<(place[9]%32), int(littleEndian(place[10:])%(2*layout.MaxLength))
	case r.Op == layout.Bundle, r.Op == layout.BundleEnd:
		if r.Boundary = min(max(r.Boundary, 16), 64); r.Length == 0 {
			r.Length = r.Boundary
		}
	}
	return r
}

// placeOf is the shortest place with which a target asks r.
func placeOf(r layout.Request) []byte {
	place := binary.LittleEndian.AppendUint64(nil, r.Pos)
	if placed(r, place).Equal(r) && r.Boundary <= boundary(powerOf(r.Boundary)) {
		return bytes.TrimRight(place, "\x00")
	}
	return binary.LittleEndian.AppendUint32(append(place, anySize, powerOf(r.Boundary)), uint32(r.Length))
}

// littleEndian reads a number. Go's fuzzer moves an integer by at most
// 100 a step, so it would never reach the high bits of a uint64.
func littleEndian(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

package codemap

import "math/bits"

// A bitset has one bit for each offset of a section, and one for its end.
type bitset []uint64

func newBitset(size int, members ...int) bitset {
	b := make(bitset, size/64+1)
	b.setAll(members)
	return b
}

// touched is for a set that will have members everywhere: a fresh page that is read before it is written faults twice.
func (b bitset) touched() bitset {
	const wordsInPage = 512
	for i := 0; i < len(b); i += wordsInPage {
		b[i] = 0
	}
	return b
}

func (b bitset) setAll(members []int) {
	for _, at := range members {
		b.set(at)
	}
}

// has is false outside the section, and in a set that is only made once it has a member.
func (b bitset) has(at int) bool { return uint(at>>6) < uint(len(b)) && b[at>>6]>>(at&63)&1 != 0 }
func (b bitset) set(at int)      { b[at>>6] |= 1 << (at & 63) }
func (b bitset) unset(at int)    { b[at>>6] &^= 1 << (at & 63) }

// add sets a range in such a set, which is for a section of this size.
func (b *bitset) add(size, start, end int) {
	if *b == nil {
		*b = newBitset(size)
	}
	b.fill(start, min(end, size), true)
}

// fill gives one value to the bits from start up to end.
func (b bitset) fill(start, end int, value bool) {
	for start < end {
		n := min(64-start&63, end-start)
		mask := ^uint64(0) >> (64 - n) << (start & 63)
		if value {
			b[start>>6] |= mask
		} else {
			b[start>>6] &^= mask
		}
		start += n
	}
}

// next gives the first set bit from start up to end, or end.
func (b bitset) next(start, end int) int { return b.search(start, end, 0) }

// nextUnset gives the first clear bit from start up to end, or end.
func (b bitset) nextUnset(start, end int) int { return b.search(start, end, ^uint64(0)) }

func (b bitset) search(at, end int, invert uint64) int {
	for ; at < end; at = at&^63 + 64 {
		if rest := (b[at>>6] ^ invert) >> (at & 63); rest != 0 {
			return min(at+bits.TrailingZeros64(rest), end)
		}
	}
	return end
}

// nextOutside is like next, for a bit that another set lacks.
func (b bitset) nextOutside(other bitset, at, end int) int {
	for ; at < end; at = at&^63 + 64 {
		if rest := b[at>>6] &^ other[at>>6] >> (at & 63); rest != 0 {
			return min(at+bits.TrailingZeros64(rest), end)
		}
	}
	return end
}

// previous gives the last set bit that is not after at, or -1.
func (b bitset) previous(at int) int {
	for ; at >= 0; at = at&^63 - 1 {
		if rest := b[at>>6] << (63 - at&63); rest != 0 {
			return at - bits.LeadingZeros64(rest)
		}
	}
	return -1
}

func (b bitset) count() int {
	n := 0
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

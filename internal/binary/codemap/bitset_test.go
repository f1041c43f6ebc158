package codemap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBitsetMatchesSlice(t *testing.T) {
	const size = 300
	random := rand.New(rand.NewPCG(1, 2))
	b, plain := newBitset(size), make([]bool, size)
	span := func() (int, int) {
		start := random.IntN(size)
		return start, start + random.IntN(size-start+1)
	}
	for range 2000 {
		start, end := span()
		value := random.IntN(2) == 0
		b.fill(start, end, value)
		copy(plain[start:], slices.Repeat([]bool{value}, end-start))

		start, end = span()
		first := func(value bool) int {
			return start + slices.Index(append(slices.Clone(plain[start:end]), value), value)
		}
		previous := start
		for previous >= 0 && !plain[previous] {
			previous--
		}
		if b.has(start) != plain[start] || b.next(start, end) != first(true) || b.nextUnset(start, end) != first(false) || b.previous(start) != previous {
			t.Fatalf("%x differs from %v between %d and %d", b, plain, start, end)
		}
	}
}

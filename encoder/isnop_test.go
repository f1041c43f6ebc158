package encoder

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNopLen(t *testing.T) {
	prefixes := func(n int) string { return strings.Repeat("66", n) }
	for _, c := range []struct {
		code             string
		in16, in32, in64 int
	}{
		{"", 0, 0, 0},
		{"90 90", 1, 1, 1},
		{"26 2e 36 3e 64 65 66 67 f2 90", 10, 10, 10},
		{"48 90", 0, 0, 2},
		{"4e 90", 0, 0, 2},
		{"41 90", 0, 0, 0},    // XCHG with R8
		{"66 49 90", 0, 0, 0}, // the same
		{"41 66 90", 0, 0, 3}, // a REX that is not last is ignored
		{"41 40 90", 0, 0, 3},
		{"40 41 90", 0, 0, 0},
		{"f3 90", 0, 0, 0}, // PAUSE
		{"f3 66 48 90", 0, 0, 0},
		{"f2 f3 90", 0, 0, 0},
		{"f3 f2 90", 3, 3, 3}, // the later one wins
		{"f3 f2 41 90", 0, 0, 0},
		{"f0 90", 0, 0, 0}, // LOCK faults
		{"f0 66 0f 1f 00", 0, 0, 0},
		{"f3 0f 1f 00", 4, 4, 4},
		{"4f 0f 1f c8", 0, 0, 4},
		{"0f 1f fc", 3, 3, 3},
		{"0f 1f 04 24", 3, 4, 4},
		{"0f 1f 04 25 00 00 00 00", 3, 8, 8},
		{"0f 1f 44 25 00", 4, 5, 5},
		{"0f 1f 05 00 00 00 00", 3, 7, 7},
		{"0f 1f 06 00 00", 5, 3, 3},
		{"0f 1f 80 00 00 00 00", 5, 7, 7},
		{"67 0f 1f 84 00 00 00 00 00", 9, 6, 9},
		{"67 67 0f 1f 06 00 00", 5, 7, 5},
		{"0f 1f 04", 3, 0, 0},
		{"0f 1f", 0, 0, 0},
		{prefixes(14) + "90", 15, 15, 15},
		{prefixes(15) + "90", 0, 0, 0},
		{prefixes(7) + "0f 1f 84 00 00 00 00 00", 12, 15, 15},
		{prefixes(8) + "0f 1f 84 00 00 00 00 00", 13, 0, 0},
		{"f3 0f 1e fa", 0, 0, 0}, // ENDBR64
		{"0f 18 20", 0, 0, 0},
		{"8d 76 00", 0, 0, 0},
		{"d5 00 90", 0, 0, 0}, // faults without APX
	} {
		for mode, want := range map[Mode]int{Mode16: c.in16, Mode32: c.in32, Mode64: c.in64, 8: 0} {
			if got := NopLen(unhex(c.code), mode); got != want || IsNop(unhex(c.code), mode) != (want > 0) {
				t.Errorf("NopLen(%s, %d) = %d, want %d", c.code, mode, got, want)
			}
		}
	}
}

// A NOP needs all of its bytes and no others, even when the rest of it lies in
// the slice's spare capacity.
func TestNopLenReadsOnlyItsSlice(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	prefixes := unhex("26 2e 64 66 66 67 67 f2 f3 40 41 48")
	for range 30_000 {
		var code []byte
		for range rng.IntN(1 << rng.IntN(5)) {
			code = append(code, prefixes[rng.IntN(len(prefixes))])
		}
		code = append(code, [][]byte{{0x90}, {0x0f, 0x1f}, {0x0f, 0x1f, 0x04}}[rng.IntN(3)]...)
		for range 6 {
			code = append(code, byte(rng.Uint32()))
		}
		mode := modes[rng.IntN(3)]
		whole := NopLen(code, mode)
		for cut := range code {
			want := whole
			if cut < whole {
				want = 0
			}
			if got := NopLen(code[:cut], mode); got != want {
				t.Fatalf("NopLen(%x, %d) = %d, but %d with %x after it", code[:cut], mode, got, whole, code[cut:])
			}
		}
	}
}

func TestNopRunLen(t *testing.T) {
	for _, e := range allEncoders() {
		for n := 0; n < 100 && e.Style() != LEA; n++ {
			for _, after := range []string{"", "c3 90", "0f 1f", "f3 90"} {
				if got := NopRunLen(append(e.AppendNop(nil, n), unhex(after)...), e.Mode()); got != n {
					t.Fatalf("%s: %d bytes and %q give %d", e.Style(), n, after, got)
				}
			}
		}
	}
}

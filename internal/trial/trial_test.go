package trial

import (
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestAllowListIsTheFamily(t *testing.T) {
	for _, mode := range []oracle.Mode{16, 32, 64} {
		for _, start := range []string{"", "\x0f", "\x66", "\xf3\x0f"} {
			code := []byte(start + strings.Repeat("\x90", 10))
			for pair := range 1 << 16 {
				code[len(start)], code[len(start)+1] = byte(pair>>8), byte(pair)
				in, inst := oracle.NewInput(code), model.Decode(code, mode)
				isAPX := mode == 64 && code[layout.CountPrefixes(code, mode)] == 0xd5 // no CPU is shown REX2
				if admitted := Admit(&in, mode).Allowed(); admitted != (inst.Family() != model.Outside && !isAPX) {
					t.Fatalf("%d-bit % x: admitted is %v", mode, code, admitted)
				}
			}
		}
	}
}

// A LEA looks harmless if its displacement is destination - base - index*scale
// in both draws. The narrowest LEA has 16 bits, so those must differ.
func TestDrawsHideNoEffect(t *testing.T) {
	var change [17]uint16 // between the draws; the last is no register
	for i := range 16 {
		change[i] = uint16(Draws[0].Regs[i] - Draws[1].Regs[i])
	}
	for n := range 16 * 17 * 17 * 4 {
		to, base, index, scale := n%16, n/16%17, n/16/17%17, n/16/17/17
		itself := to == base && index == 16 || to == index && base == 16 && scale == 0
		if !itself && change[to] == change[base]+change[index]<<scale {
			t.Errorf("a LEA to register %d from %d + %d<<%d can look harmless", to, base, index, scale)
		}
	}
	for _, draw := range Draws {
		seen := map[byte]bool{0: true}
		for i := range 128 {
			seen[byte(draw.Regs[i/8]>>(i%8*8))] = true
		}
		if len(seen) != 129 {
			t.Error("a byte repeats or is zero")
		}
	}
}

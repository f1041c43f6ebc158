package codemap

import (
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestRememberedLengthsAreTheModels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, mode := range []oracle.Mode{16, 32, 64} {
		var lengths plainLengths
		remembered := 0
		for range 1_000_000 {
			var code [oracle.MaxLength]byte // zeros after the start make many self-assignments
			for i := range 3 + random.IntN(3) {
				code[i] = byte(random.Uint32())
			}
			if random.IntN(2) == 0 {
				code[0] = 0x40 | code[0]&0x0f
			}
			in := model.Decode(code[:], mode)
			if key, rexLength := plainKey(code[:], mode); lengths[key] != 0 {
				remembered++
				if in.Length != lengths[key]+uint8(rexLength) || in.SelfAssigns() || in.Class != oracle.Other || PassageOf(&in) != GoesOn {
					t.Fatalf("%d-bit %x is remembered as plain, of %d bytes after any REX, but is %v", mode, code, lengths[key], in.Result)
				}
			} else if in.Length != 0 {
				lengths.learn(&in, code[:])
			}
		}
		if remembered < 100_000 {
			t.Errorf("only %d were remembered in %d-bit mode", remembered, mode)
		}
	}
}

func TestRememberedBranchesAreTheModels(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, mode := range []oracle.Mode{32, 64} {
		var branches plainBranches
		remembered := 0
		for i := range 100_000 {
			code := make([]byte, oracle.MaxLength)
			if _, _ = random.Read(code); i%2 == 0 {
				code[0] = 0x0f
			}
			in := model.Decode(code, mode)
			if b := branches[branchKey(code)]; b.length != 0 {
				remembered++
				if !IsDirect(in.Flow()) || b.length != in.Length || b.distance(code) != in.Disp || b.passage != PassageOf(&in) {
					t.Fatalf("%d-bit %x is remembered as %+v, but is %+v", mode, code, b, in)
				}
			} else if in.Length != 0 && IsDirect(in.Flow()) {
				branches.learn(&in, code)
			}
		}
		if remembered < 5000 {
			t.Errorf("only %d were remembered in %d-bit mode", remembered, mode)
		}
	}
}

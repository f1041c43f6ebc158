package codemap

import (
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestRememberedLengthsAreTheModels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, mode := range []oracle.Mode{16, 32, 64} {
		f := &finder{plain: *newPlainTable(mode)}
		remembered := 0
		for range 1_000_000 {
			var code [oracle.MaxLength]byte // zeros after the start make many self-assignments
			for i := range 3 + random.IntN(3) {
				code[i] = byte(random.Uint32())
			}
			code[0] = []byte{code[0], 0x40 | code[0]&0x0f, 0x0f}[random.IntN(3)]
			in := model.Decode(code[:], mode)
			if o := *f.plain.of(code[:]); o != 0 && !o.isDirect() && (o&mayBeFiller == 0 || code[o.length()-1] != 0) {
				remembered++
				if int(in.Length) != o.length() || in.SelfAssigns() || in.Class != oracle.Other || PassageOf(&in) != GoesOn {
					t.Fatalf("%d-bit %x is remembered as plain, of %d bytes, but is %v", mode, code, o.length(), in.Result)
				}
			} else if in.Length != 0 {
				f.learn(&in, code[:])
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
		f, remembered := &finder{plain: *newPlainTable(mode)}, 0
		for i := range 200_000 {
			const at = 4
			code := make([]byte, at+longestPlain)
			_, _ = random.Read(code)
			if i%2 == 0 {
				code[at] = 0x0f
			}
			in := model.Decode(code[at:], mode)
			m := &Map{Mode: mode, Section: &object.Section{Code: code}, starts: newBitset(len(code))}
			f.jumps = nil
			f.skipPlain(m, at, len(code))
			if len(f.jumps) > 0 {
				remembered++
				got, want := f.jumps[0], jump{at + int(in.Length), in.Disp, outlineOf(&in) | direct}
				if !IsDirect(in.Flow()) || got != want {
					t.Fatalf("%d-bit %x is remembered as %+v, but is %+v", mode, code[at:], got, in)
				}
			} else if in.Length != 0 {
				f.learn(&in, code[at:])
			}
		}
		if remembered < 5000 {
			t.Errorf("only %d were remembered in %d-bit mode", remembered, mode)
		}
	}
}

package gen

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Mutator makes candidates for a fuzzing campaign, new and from old ones.
type Mutator struct {
	Found []oracle.Input // that gave new answers; they are mutated most

	code []byte
}

// Append adds count candidates.
func (m *Mutator) Append(inputs []oracle.Input, count int, random *rand.Rand, mode oracle.Mode, seeds [][]byte) []oracle.Input {
	old := func() []byte {
		switch {
		case len(m.Found) > 0 && random.IntN(3) != 0:
			return m.Found[random.IntN(len(m.Found))].Code()
		case len(seeds) > 0:
			return seeds[random.IntN(len(seeds))]
		}
		return []byte{0x90}
	}
	for end := len(inputs) + count; len(inputs) < end; {
		code := m.code[:0]
		switch choice := random.IntN(32); {
		case choice == 0:
			code = appendEmittedForm(code, random, mode)
		case choice < 10:
			code = AppendFamily(code, random, mode)
		case choice < 18:
			code = AppendGeneral(code, random, mode)
		case choice < 27:
			code = mutate(append(code, old()...), random, mode)
		case choice < 31:
			head, tail := old(), old()
			code = append(append(code, head[:random.IntN(len(head)+1)]...), tail[random.IntN(len(tail)+1):]...)
		default:
			// A stream, entered at each boundary: what follows an instruction must not matter.
			code = AppendGeneral(append(AppendFamily(append(code, old()...), random, mode), old()...), random, mode)
			for len(code) > oracle.MaxLength && len(inputs) < end-1 {
				inputs = append(inputs, oracle.NewInput(code))
				code = slices.Delete(code, 0, max(1, int(model.Decode(code, mode).Length)))
			}
		}
		if m.code = code; len(code) > 0 {
			inputs = append(inputs, oracle.NewInput(code))
		}
	}
	return inputs
}

// appendEmittedForm appends what a toolchain emits, with any displacement and immediate.
func appendEmittedForm(code []byte, random *rand.Rand, mode oracle.Mode) []byte {
	// The long end of the list is one kind of padding on many instructions, so the start is drawn more.
	forms := EmittedIn(mode)
	form := forms[random.IntN(1+random.IntN(len(forms)))].Code
	code = append(code, form[:model.Decode(form, mode).DispAt]...)
	return binary.LittleEndian.AppendUint64(code, random.Uint64())
}

func mutate(code []byte, random *rand.Rand, mode oracle.Mode) []byte {
	for range 1 + random.IntN(3) {
		if len(code) == 0 {
			break
		}
		// Most of the meaning is in the first bytes.
		at := min(random.IntN(len(code)), random.IntN(len(code)))
		switch prefixes := Prefixes(mode); random.IntN(7) {
		case 0, 1:
			code = slices.Insert(code, at/2, prefixes[random.IntN(len(prefixes))])
		case 2:
			code = slices.Delete(code, at, at+1)
		case 3:
			code[at] ^= 1 << random.IntN(8)
		case 4:
			code[at] = byte(random.Uint32())
		case 5:
			code = code[:len(code)-at]
		default:
			code = append(code, byte(random.Uint32()), 0, 0, 0)
		}
	}
	return code
}

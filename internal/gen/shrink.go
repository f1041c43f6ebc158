package gen

import (
	"bytes"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
)

// Shrink moves from a failing case to a simpler one until there is none.
// Simpler lists the candidates, the simplest first, and firstAlike returns the index of the first that fails in the same way, or -1.
func Shrink[T any](failing T, simpler func(T) []T, firstAlike func([]T) (int, error)) (T, error) {
	for {
		candidates := simpler(failing)
		i, err := firstAlike(candidates)
		if i < 0 || err != nil {
			return failing, err
		}
		failing = candidates[i]
	}
}

// SimplifyInput lists inputs that are shorter than one or sort before it,
// the simplest first: a run of bytes removed, or bits cleared.
func SimplifyInput(input oracle.Input) []oracle.Input {
	code := input.Code()
	var inputs []oracle.Input
	for from := range code {
		for to := from + 1; to <= len(code); to++ {
			if from == 0 && to == len(code) {
				continue
			}
			if to == from+1 || from == 0 || to == len(code) {
				inputs = append(inputs, oracle.NewInput(slices.Concat(code[:from], code[to:])))
			}
		}
		zeroTail := oracle.NewInput(code)
		clear(zeroTail.Bytes[from:])
		inputs = append(inputs, zeroTail)
		for _, keep := range []byte{0x00, 0xc0, 0x38, 0xf0, 0xf8} {
			cleared := oracle.NewInput(code)
			cleared.Bytes[from] &= keep
			inputs = append(inputs, cleared)
		}
	}
	slices.SortFunc(inputs, func(a, b oracle.Input) int {
		if a.Len != b.Len {
			return int(a.Len) - int(b.Len)
		}
		return bytes.Compare(a.Code(), b.Code())
	})
	return slices.DeleteFunc(slices.Compact(inputs), func(in oracle.Input) bool { return bytes.Equal(in.Code(), code) })
}

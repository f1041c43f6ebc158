package gen

import (
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// DecodeProbes are a few requests of which any decoder of padding answers one.
func DecodeProbes(mode oracle.Mode) (requests []layout.Request) {
	for _, form := range fillsIn(mode) {
		requests = append(requests, layout.NewDecode(mode, form.Code))
	}
	for _, prefix := range []string{"", "\xf0", "\xf3", "\x41"} {
		for _, opcode := range familyOpcodes {
			requests = append(requests, layout.NewDecode(mode, Complete([]byte(prefix+opcode), mode)))
		}
	}
	return requests
}

// MixedDecodings asks the same bytes in one mode after another, in both orders. Each has
// another length or meaning in some mode, which shows a decoder that keeps a mode or an answer.
func MixedDecodings(modes []oracle.Mode) (requests []layout.Request) {
	if len(modes) < 2 {
		return nil
	}
	backward := slices.Clone(modes)
	slices.Reverse(backward)
	for _, order := range [][]oracle.Mode{modes, backward} {
		for _, code := range []string{"\x0f\x1f\x06", "\x67\x0f\x1f\x06", "\x41\x90", "\x48\x0f\x1f\x00", "\xbb", "\x48\xbb", "\x89\xf6"} {
			input := padded(code)
			for _, mode := range order {
				requests = append(requests, layout.NewDecode(mode, input.Code()))
			}
		}
	}
	return requests
}

// NewDecodings is what a decoder or emulator is asked by default: all that real
// toolchains emit, a thinning of the sweep that keeps each kind of encoding, and what the sweep lacks.
func NewDecodings(modes []oracle.Mode, shard *report.Shard) *Sweep {
	s, all := &Sweep{shard: shard}, familyBodies()
	some, few, displaced := thin(all, 8), thin(all, 1), displacedBodies()
	for _, mode := range modes {
		alphabet, kinds := Prefixes(mode), "\x66\x67\x2e\x64\xf0\xf2\xf3"
		if mode == oracle.Mode64 {
			kinds += "\x40\x41\x44\x48"
		}
		add := func(runs []string, appendOne func([]oracle.Input, []byte) []oracle.Input) {
			s.parts = append(s.parts, sweepPart{mode, int64(len(runs)), func(inputs []oracle.Input, unit int64) []oracle.Input {
				return appendOne(inputs, []byte(runs[unit]))
			}})
		}
		whole := func(runs []string, bodies []body) {
			add(runs, func(inputs []oracle.Input, run []byte) []oracle.Input { return appendWhole(inputs, run, bodies) })
		}
		add([]string{""}, func(inputs []oracle.Input, _ []byte) []oracle.Input {
			return appendTruncations(appendEmitted(inputs, mode), nil, some, mode)
		})
		whole([]string{"", "\x66", "\x67", "\xf3"}, all) // these prefixes change which ModRM means what
		whole(runs(alphabet, 1), some)
		whole(runs(kinds, 2), few)
		whole(runs(alphabet, 2), []body{{0x90}, {0x0f, 0x1f}})
		whole(runs(kinds, 3), []body{{0x90}})
		whole([]string{"", "\x66", "\x67"}, displaced)
		if mode != oracle.Mode64 {
			whole(runs(rexPrefixes, 1), []body{{0x90}, {0x0f, 0x1f}}) // here they are INC and DEC
		} else {
			whole([]string{"\x48"}, displaced)
			add([]string{"", "\x48"}, appendREX2)
			add(beforeREX2, func(inputs []oracle.Input, run []byte) []oracle.Input {
				for some := range slices.Chunk(appendREX2(nil, run), 5) { // which meets each body in turn
					inputs = append(inputs, some[0])
				}
				return inputs
			})
		}
		add(runs(alphabet, 1), func(inputs []oracle.Input, run []byte) []oracle.Input {
			return appendLongRuns(appendTruncations(inputs, run, few, mode), string(run), mode)
		})
		for _, appendSome := range []func([]oracle.Input, oracle.Mode) []oracle.Input{appendMixedRuns, appendRepeatedSizes, appendEverySIB, appendEveryByte, appendAfterInvalid} {
			add([]string{""}, func(inputs []oracle.Input, _ []byte) []oracle.Input { return appendSome(inputs, mode) })
		}
		whole(runs(kinds, 3), []body{{0x0f, 0x1f, 0x04}})
	}
	return s
}

// displacedBodies have a value in one byte, or in all, of a displacement or of what follows the instruction. The sweep has only zeros there.
func displacedBodies() (bodies []body) {
	fillers := []string{"\x8d\x74", "\x8d\x76", "\x8d\x74\x26", "\x8d\xb4", "\x8d\xb6", "\x8d\xb4\x26"}
	for _, head := range slices.Concat(nopForms, fillers, []string{"\x0f\x18\x80", "\xeb", "\xe9"}) {
		add := func(rest string) {
			var b body
			copy(b[:], head+rest)
			bodies = append(bodies, b)
		}
		add("\xff\xff\xff\xff")
		for zeros := range 4 {
			add(strings.Repeat("\x00", zeros) + "\x01")
			add(strings.Repeat("\x00", zeros) + "\x80")
		}
	}
	return bodies
}

// DecodingsIn lists what a decoder is asked by default in one mode, or only what real toolchains emit.
func DecodingsIn(mode oracle.Mode, onlyEmitted bool) (inputs []oracle.Input) {
	if onlyEmitted {
		return appendEmitted(nil, mode)
	}
	for _, part := range NewDecodings([]oracle.Mode{mode}, nil).parts {
		for unit := range part.units {
			inputs = part.append(inputs, unit)
		}
	}
	return inputs
}

func appendEmitted(inputs []oracle.Input, mode oracle.Mode) []oracle.Input {
	for _, form := range EmittedIn(mode) {
		inputs = append(inputs, oracle.NewInput(form.Code))
	}
	return inputs
}

// thin keeps, for each opcode, one body of each length and class for each of some values of ModRM.reg.
func thin(bodies []body, regs byte) []body {
	type kind struct {
		opcodeMap, opcode, reg, length16, length uint8
		class                                    oracle.Class
		registerForm, noBase, endbr              bool
	}
	seen := map[kind]bool{}
	return slices.DeleteFunc(slices.Clone(bodies), func(b body) bool {
		code := append(b[:], 0, 0, 0, 0)
		narrow, inst := model.Decode(code, oracle.Mode16), model.Decode(code, oracle.Mode32)
		k := kind{
			opcodeMap: inst.Map, opcode: inst.Opcode, reg: inst.ModRM >> 3 % regs, class: inst.Class,
			registerForm: inst.ModRM >= 0xc0, endbr: inst.Opcode == 0x1e && inst.ModRM&^1 == 0xfa,
		}
		if addresses := inst.Is(0, 0x8d) || inst.Is(1, 0x1f); k.reg == 0 && (addresses || regs > 1) {
			k.length16, k.length, k.noBase = narrow.Length, inst.Length, inst.ModRM&0xc7 == 5
		}
		again := seen[k]
		seen[k] = true
		return again
	})
}

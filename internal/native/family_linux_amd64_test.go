package native

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

var modes = []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64}

func openJudge(t testing.TB) *judge {
	t.Helper()
	o, err := Open()
	if err != nil {
		testenv.Missing(t, err)
	}
	t.Cleanup(func() { o.Close() })
	return o.(*judge)
}

var unhex = testenv.Hex

func inputsOf(texts ...string) (inputs []oracle.Input) {
	for _, text := range texts {
		inputs = append(inputs, oracle.NewInput(unhex(text)))
	}
	return inputs
}

func judgeAll(t testing.TB, o oracle.Oracle, mode oracle.Mode, inputs []oracle.Input) []oracle.Result {
	t.Helper()
	out := slices.Repeat([]oracle.Result{{Status: oracle.Crashed, Next: 99}}, len(inputs))
	if err := o.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, out); err != nil {
		t.Fatal(err)
	}
	return out
}

// prefixRuns gives every run of up to depth prefixes.
func prefixRuns(mode oracle.Mode, depth int) [][]byte {
	prefixes := unhex("66 67 2e 3e 26 36 64 65 f0 f2 f3")
	if mode == oracle.Mode64 {
		prefixes = append(prefixes, unhex("404142434445464748494a4b4c4d4e4f")...)
	}
	runs := [][]byte{nil}
	for i := 0; len(runs[i]) < depth; i++ {
		for _, p := range prefixes {
			runs = append(runs, append(slices.Clone(runs[i]), p))
		}
	}
	return runs
}

// bodies gives family instructions without prefixes, each with bytes to spare.
func bodies() (all [][]byte) {
	const zeros, syscalls = "0000000000", "0f050f050f"
	for _, text := range []string{
		"90", "f4", "cc", "0f0b", "bb6f00000000000000", "eb00", "eb01", "eb7f", "eb80", "ebfe", "ebff",
		"e900000000", "e9ff7f0000", "e90080ffff", "e9ffffff3f", "e900000080", "e9fbffffff",
	} {
		all = append(all, unhex(text))
	}
	for modrm := range 256 {
		add := func(opcode string, tail ...byte) {
			all = append(all, slices.Concat(unhex(opcode), []byte{byte(modrm)}, tail))
		}
		for _, opcode := range []string{"0f0d", "0f18", "0f19", "0f1a", "0f1b", "0f1c", "0f1d", "0f1e", "0f1f", "8d"} {
			add(opcode, unhex(syscalls)...)
		}
		add("8d", unhex(zeros)...)
		add("8d", unhex("0000010000")...)
		if modrm >= 0xc0 {
			for _, opcode := range []string{"86", "87", "88", "89", "8a", "8b"} {
				add(opcode)
			}
		} else if reg := byte(modrm >> 3 & 7); modrm&7 == 4 {
			for _, sib := range []byte{0x20 | reg, 0xe0 | reg, reg<<3 | 5, 0x40 | reg<<3 | 5, reg<<3 | reg, 0x24, 0x25} {
				add("8d", sib, 0, 0, 0, 0)
			}
		}
	}
	return all
}

// family gives each run before each body, and the truncations that no earlier body had.
func family(mode oracle.Mode, runs, bodies [][]byte) iter.Seq[[]oracle.Input] {
	return func(yield func([]oracle.Input) bool) {
		for _, run := range runs {
			var inputs []oracle.Input
			seen := map[oracle.Input]bool{}
			for _, body := range bodies {
				code := slices.Concat(run, body)
				inputs = append(inputs, oracle.NewInput(code))
				for n := len(run); n < len(code); n++ {
					cut := oracle.NewInput(code[:n])
					if !seen[cut] && model.Decode(code[:n], mode).Status == oracle.Refused {
						seen[cut] = true
						inputs = append(inputs, cut)
					}
				}
			}
			if !yield(inputs) {
				return
			}
		}
	}
}

func agreeWithModel(t *testing.T, o oracle.Oracle, mode oracle.Mode, inputs []oracle.Input) {
	t.Helper()
	want := judgeAll(t, model.New(), mode, inputs)
	for i, got := range judgeAll(t, o, mode, inputs) {
		code := inputs[i].Code()
		_, conflict := oracle.Arbitrate(want[i], got)
		lockedUD2 := slices.Contains(code, 0xf0) && strings.HasSuffix(string(code), "\x0f\x0b")
		if conflict || got.Status == oracle.Abstained && !lockedUD2 {
			t.Fatalf("%d-bit % x: the CPU gives %#v, the model %#v", mode, code, got, want[i])
		}
	}
}

func TestFamilyAgreesWithModel(t *testing.T) {
	j := openJudge(t)
	for _, mode := range modes {
		for inputs := range family(mode, prefixRuns(mode, 1), bodies()) {
			agreeWithModel(t, j, mode, inputs)
		}
		for inputs := range family(mode, prefixRuns(mode, 2), bodies()[:6]) {
			agreeWithModel(t, j, mode, inputs)
		}
	}
}

func TestLengthLimitAgreesWithModel(t *testing.T) {
	j := openJudge(t)
	var runs, some [][]byte
	for n := 5; n <= 20; n++ {
		runs = append(runs, unhex(strings.Repeat("2e", n)), unhex(strings.Repeat("66", n)), unhex("f0"+strings.Repeat("67", n)))
	}
	for i, body := range bodies() {
		if i < 20 || i%61 == 0 {
			some = append(some, body)
		}
	}
	for _, mode := range modes {
		for inputs := range family(mode, runs, some) {
			agreeWithModel(t, j, mode, inputs)
		}
	}
}

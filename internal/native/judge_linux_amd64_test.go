package native

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func TestContract(t *testing.T) {
	if info := openJudge(t).Info(); !regexp.MustCompile(`^cpu \w+ family \d+ model \d+$`).MatchString(info.String()) {
		t.Error(info)
	}
	oracletest.Run(t, func() (oracle.Oracle, error) { return Open() })
}

func TestImageMatchesItsSource(t *testing.T) {
	path := filepath.Join(t.TempDir(), "child.bin")
	if out, err := exec.Command(testenv.Tool(t, "nasm"), "-f", "bin", "-o", path, "child.asm").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if image, _ := os.ReadFile(path); !bytes.Equal(image, childImage) {
		t.Error("child.bin is stale: run go generate")
	}
}

func harmless(length uint8) oracle.Result {
	return oracle.Result{Status: oracle.Accepted, Length: length}
}

func changing(length uint8, effect oracle.Effect) oracle.Result {
	return oracle.Result{Status: oracle.Accepted, Length: length, Class: oracle.Other, Effect: effect}
}

func TestAnswers(t *testing.T) {
	invalid := oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}
	truncated := oracle.Result{Status: oracle.Refused, Class: oracle.Truncated}
	trap := oracle.Result{Status: oracle.Accepted, Class: oracle.Trap}
	jumps := func(next int32) oracle.Result {
		return oracle.Result{Status: oracle.Accepted, Class: oracle.Other, Effect: oracle.Jumps, Next: next}
	}
	j := openJudge(t)
	for _, c := range []struct {
		mode oracle.Mode
		code string
		want oracle.Result
	}{
		{64, "8d7600", changing(3, oracle.ChangesRegisters)},
		{32, "8d7600", harmless(3)},
		{16, "8d7600", changing(3, oracle.ChangesRegisters)},
		{64, "89e4", changing(2, oracle.ChangesRegisters)},
		{64, "4889e4", harmless(3)},
		{64, "f390", harmless(2)},
		{64, strings.Repeat("66", 14) + "90", harmless(15)},
		{64, strings.Repeat("66", 15) + "90", invalid},
		{64, strings.Repeat("66", 15) + "f4", invalid},
		{64, "f090", invalid},
		{64, "f0f4", invalid},
		{32, "8dc0", invalid},
		{64, "", truncated},
		{16, "0f1f8000", truncated},
		{32, "e90000", truncated},
		{64, "f4", trap},
		{64, "0f0b", trap},
		{32, "66cc", oracle.Result{Status: oracle.Accepted, Class: oracle.Trap, Length: 2}},
		{64, "eb00", jumps(2)},
		{64, "ebfe", jumps(0)},
		{16, "e9ff7f", jumps(0x8002)},
		{32, "e900000010", jumps(0x10000005)},
		{64, "f00f0b", oracle.Result{}},
		{32, "4190", oracle.Result{}},
		{8, "90", oracle.Result{}},
	} {
		if got := judgeAll(t, j, c.mode, inputsOf(c.code))[0]; got != c.want {
			t.Errorf("%d-bit %s: got %#v, want %#v", c.mode, c.code, got, c.want)
		}
	}
	if got := judgeAll(t, j, 32, inputsOf("66e90000"))[0]; got.Effect != oracle.Jumps|oracle.CutsIP {
		t.Errorf("a 16-bit jump in 32-bit code: %#v", got)
	}
}

// smuggled is the shape of a NOP as long as the input, to take it round the allow-list.
func smuggled(in *oracle.Input) trial.Shape {
	form := trial.Admit(&oracle.Input{}, oracle.Mode64)
	form.Head = in.Len
	return form
}

// runAlone uses only the fast path, with given lengths. What it does not settle stays abstained.
func runAlone(t *testing.T, j *judge, s *segment, inputs []oracle.Input, lengths ...int) []oracle.Result {
	t.Helper()
	j.run.reset(s)
	for i := range inputs {
		form := trial.Admit(&inputs[i], s.mode)
		if !form.Allowed() {
			form = smuggled(&inputs[i])
		}
		j.run.add(&j.child.code, s, i, &inputs[i], form, lengths[i])
	}
	if err := j.run.execute(j.child, s); err != nil {
		t.Fatal(err)
	}
	out := make([]oracle.Result, len(inputs))
	j.run.collect(j.child, inputs, out, nil)
	return out
}

func TestRunSettlesOnlyTheTrueLength(t *testing.T) {
	j := openJudge(t)
	for _, s := range j.segments {
		// If these free bytes ran, they would pass for NOPs, or kill the child with a system call, or hang it.
		for _, free := range []string{"9090", "0f05", "cd80", "ebfe", "f5f5", "0000"} {
			for _, head := range []string{"90", "89c0", "0f1f00", "0f1f04", "0f1f44", "670f1f84", "8d80", "bb"} {
				inputs := inputsOf("90", head+strings.Repeat(free, 8), "6690")
				truth := j.predictByModel(inputs[1].Code(), s.mode)
				for length := len(head) / 2; length <= oracle.MaxLength; length++ {
					out := runAlone(t, j, &s, inputs, 1, length, 2)
					if settled := out[1].Status != oracle.Abstained; settled != (length == truth) || out[0] != harmless(1) || out[2] != harmless(2) {
						t.Fatalf("%d-bit % x has %d bytes; predicting %d gives %v", s.mode, inputs[1].Code(), truth, length, out)
					}
				}
			}
		}
	}
}

func TestRunSeesEffectsThatCancel(t *testing.T) {
	j := openJudge(t)
	exchange := changing(2, oracle.ChangesRegisters)
	got := runAlone(t, j, &j.segments[len(j.segments)-1], inputsOf("4190", "4190", "90"), 2, 2, 1)
	if !slices.Equal(got, []oracle.Result{exchange, exchange, harmless(1)}) {
		t.Error(got)
	}
}

// Nothing on the allow-list changes flags or memory, so these go round it.
func TestFlagsAndMemoryAreWatched(t *testing.T) {
	j := openJudge(t)
	for _, s := range j.segments {
		for code, want := range map[string]oracle.Result{
			"f8": changing(1, oracle.ChangesFlags), "f9": changing(1, oracle.ChangesFlags), // CLC, STC
			"fc": changing(1, oracle.ChangesFlags), "fd": changing(1, oracle.ChangesFlags), // CLD, STD
			"8807": changing(0, oracle.ChangesMemory),
		} {
			inputs := inputsOf(code)
			if got := runAlone(t, j, &s, inputs, len(code)/2)[0]; got.Status != oracle.Abstained {
				t.Errorf("%d-bit %s: a run settled it as %#v", s.mode, code, got)
			}
			var got oracle.Result
			if err := takeSteps(j.child, &s, []step{newStep(&inputs[0], smuggled(&inputs[0]), &got)}); err != nil || got != want {
				t.Errorf("%d-bit %s: got %#v, %v", s.mode, code, got, err)
			}
		}
	}
}

func TestNoAnswerDependsOnPredictionOrOrder(t *testing.T) {
	j, random := openJudge(t), rand.New(rand.NewPCG(1, 2))
	for _, mode := range modes {
		all := slices.Concat(slices.Collect(family(mode, [][]byte{nil, {0x66}, {0x67}, {0xf0}}, bodies()))...)
		random.Shuffle(len(all), func(a, b int) { all[a], all[b] = all[b], all[a] })
		j.predict = j.predictByModel
		want := judgeAll(t, j, mode, all)[4000:5500]
		for name, predict := range map[string]func([]byte, oracle.Mode) int{
			"none":   func([]byte, oracle.Mode) int { return 0 },
			"random": func([]byte, oracle.Mode) int { return random.IntN(20) - 2 },
		} {
			j.predict = predict
			for i, got := range judgeAll(t, j, mode, all[4000:5500]) {
				if got != want[i] {
					t.Fatalf("%d-bit % x: %#v, but %#v with prediction %s", mode, all[4000+i].Code(), want[i], got, name)
				}
			}
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	sets := map[string][]oracle.Input{}
	for _, run := range prefixRuns(oracle.Mode64, 2) {
		add := func(name string, body ...byte) {
			in := oracle.NewInput(slices.Concat(run, body))
			if name != "truncated" {
				in.Len = oracle.MaxLength
			}
			if name == "running" {
				sets["family"] = append(sets["family"], in)
			}
			if slices.Contains(run, 0xf0) {
				name = "faulting"
			}
			sets[name] = append(sets[name], in)
		}
		for modrm := 0; modrm < 256; modrm += 3 {
			add("running", 0x0f, 0x1f, byte(modrm))
			add("changing", 0x8d, byte(modrm%0xc0))
			add("truncated", 0x0f, 0x1f, byte(0x40+modrm/2))
		}
	}
	for _, name := range []string{"family", "running", "changing", "truncated", "faulting"} {
		b.Run(name, func(b *testing.B) {
			j, out := openJudge(b), make([]oracle.Result, 8192)
			for b.Loop() {
				for inputs := range slices.Chunk(sets[name], len(out)) {
					if err := j.Judge(oracle.Batch{Mode: oracle.Mode64, Inputs: inputs}, out[:len(inputs)]); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(sets[name])), "ns/input")
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	for b.Loop() {
		openJudge(b).Close()
	}
}

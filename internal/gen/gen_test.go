package gen

import (
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

var modes = []oracle.Mode{16, 32, 64}

func checkValid(t *testing.T, r layout.Request) {
	t.Helper()
	text := string(layout.AppendRequest(nil, r))
	parsed, err := layout.ParseRequest(text)
	if parsed.Context = r.Context; err != nil || !parsed.Equal(r) {
		t.Fatalf("%s: %v", text, err)
	}
	if r.Op == layout.IsNop && model.Decode([]byte(r.Code), r.Mode).Class == oracle.Truncated {
		t.Fatalf("%s is cut short", text)
	}
	if end := r.Pos + uint64(r.RightLength()+r.Length); r.Op != layout.Nop && (end < r.Pos || end>>r.Mode != 0) {
		t.Fatalf("%s lies outside the address space", text)
	}
}

func TestDefaultIsValidAndCoversWhatTheManualSays(t *testing.T) {
	asked := map[string]bool{}
	for _, r := range Default(modes, Quick, func(layout.Request) bool { return true }) {
		checkValid(t, r)
		asked[string(layout.AppendRequest(nil, r))] = true
	}
	for _, want := range []string{
		"nop 32 0", "nop 64 1024", "nop 64 65536", "align 32 1 0", "align 64 256 255", "align 64 4096 256", "align 32 16 2147483647",
		"align 64 16 4294967297", "trap 64 32 140737488355325", "bundle 32 16 15 16", "bundle-end 64 64 63 1", "iaca-end 32",
		"nop 64 65537", "nop 32 1048576", "align 64 16 18446744071562067969", "bundle 64 128 60 8", "bundle 32 1 0 0", "jcc 64 26 6",
		"align 32 16 4294967279", "align 64 16 18446744073709551599", "isnop 64 660f1b0424", "isnop 64 4c8d00",
		"isnop 64 f34190", "isnop 32 " + strings.Repeat("66", 15) + "90",
	} {
		if !asked[want] {
			t.Errorf("%s is not asked", want)
		}
	}
}

func TestDefaultHasEveryPowerOfTwoInEveryField(t *testing.T) {
	type field struct {
		op   layout.Op
		mode oracle.Mode
		name string
	}
	seen := map[field]uint64{}
	for _, r := range Default(modes[1:], Probes, func(r layout.Request) bool { return r.Context == layout.Plain && r.Op != layout.Layout }) {
		for name, value := range map[string]uint64{"length": uint64(r.Length), "boundary": uint64(r.Boundary), "position": r.Pos} {
			if value != 0 {
				seen[field{r.Op, r.Mode, name}] |= 1 << (bits.Len64(value) - 1)
			}
		}
	}
	for f, powers := range seen {
		want := uint64(2*layout.MaxLength - 1)
		if f.name == "position" {
			want = 1<<f.mode - 1
		} else if f.op == layout.JCC {
			want = layout.JCCWindow - 1
		}
		if powers != want {
			t.Errorf("%v has the powers %b", f, powers)
		}
	}
	if len(seen) != 2*13 {
		t.Errorf("%d fields", len(seen))
	}
}

func TestRandomRequestsAndTheirSimplificationsAreValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		r := RandomRequest(random, modes[i%3])
		if checkValid(t, r); !Fit(r).Equal(r) {
			t.Fatalf("Fit changes the valid %+v", r)
		}
		for _, simpler := range Simplify(r) {
			checkValid(t, simpler)
		}
	}
}

func TestSweepHasEveryRunAndTruncation(t *testing.T) {
	sweep := NewSweep([]oracle.Mode{32}, 2, nil)
	seen, total := map[oracle.Input]bool{}, 0
	for batch := (oracle.Batch{}); ; batch.Inputs = nil {
		err := sweep.Fill(t.Context(), &batch)
		for _, input := range batch.Inputs {
			seen[input] = true
		}
		if total += len(batch.Inputs); err != nil {
			break
		}
	}
	whole := func(code string) string { return code + strings.Repeat("\x00", 15-len(code)) }
	for _, want := range []string{
		whole("\x90"), whole("\xf3\xf3\x0f\x1f\xff"), whole("\x66\xf0\x0f\x18\x04\x25"), whole("\x8d\x74\x26"), whole("\x65\x87\xdb"),
		"\x0f", "\x67\x0f\x1f", "\x0f\x1f\x84\x00\x00\x00", strings.Repeat("\x2e", 15) + "\x90",
	} {
		if !seen[oracle.NewInput([]byte(want))] {
			t.Errorf("%x is missing", want)
		}
	}
	if repeated := total - len(seen); repeated > total/1000 {
		t.Errorf("%d of %d candidates are repeated", repeated, total)
	}
}

func TestGroupingLosesNoInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	var inputs []oracle.Input
	counts := map[oracle.Input]int{}
	for i := range 50_000 {
		inputs = append(inputs, oracle.NewInput(AppendFamily(nil, random, 64)))
		counts[inputs[i]]++
	}
	sorted := appendAlike(nil, inputs)
	for _, input := range sorted {
		if counts[input]--; counts[input] == 0 {
			delete(counts, input)
		}
	}
	if len(counts) > 0 || grouped(inputs) || !grouped(sorted) {
		t.Errorf("%d inputs changed their count; grouped before: %v, after: %v", len(counts), grouped(inputs), grouped(sorted))
	}
}

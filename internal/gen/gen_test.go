package gen

import (
	"math/rand/v2"
	"slices"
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
	if parsed.Context = r.Context; err != nil || parsed != r {
		t.Fatalf("%s: %v", text, err)
	}
	if r.Op == layout.IsNop && model.Decode([]byte(r.Code), r.Mode).Class == oracle.Truncated {
		t.Fatalf("%s is cut short", text)
	}
	if r.Mode != 64 && (r.Pos+2*uint64(r.Boundary))>>r.Mode != 0 {
		t.Fatalf("%s lies outside the address space", text)
	}
}

func TestDefaultIsValidAndCoversWhatTheManualSays(t *testing.T) {
	asked := map[string]bool{}
	for _, r := range slices.Concat(Default(modes, func(layout.Request) bool { return true })...) {
		checkValid(t, r)
		asked[string(layout.AppendRequest(nil, r))] = true
	}
	for _, want := range []string{
		"nop 32 0", "nop 64 1024", "nop 64 65536", "align 32 1 0", "align 64 256 255", "align 64 4096 256", "align 32 16 2147483647",
		"align 64 16 4294967297", "trap 64 32 140737488355325", "bundle 32 16 15 16", "bundle-end 64 64 63 1", "iaca-end 32",
		"isnop 64 f34190", "isnop 32 " + strings.Repeat("66", 15) + "90",
	} {
		if !asked[want] {
			t.Errorf("%s is not asked", want)
		}
	}
}

func TestRandomRequestsAndTheirSimplificationsAreValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		r := RandomRequest(random, modes[i%3])
		if checkValid(t, r); Fit(r) != r {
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

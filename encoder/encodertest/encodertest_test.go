package encodertest_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/encoder/encodertest"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle/capstone"
)

func reference() encodertest.Encoder {
	in := map[int]*encoder.Encoder{}
	for _, mode := range []encoder.Mode{16, 32, 64} {
		in[int(mode)], _ = encoder.New(mode, encoder.DefaultStyle(mode))
	}
	return encodertest.Encoder{
		Modes:     []int{16, 32, 64},
		Nop:       func(m, n int) []byte { return in[m].AppendNop(nil, n) },
		Align:     func(m int, pos uint64, b int) []byte { return in[m].AppendAlign(nil, pos, b) },
		Trap:      func(m int, pos uint64, b int) []byte { return in[m].AppendTrapAlign(nil, pos, b) },
		Bundle:    func(m int, pos uint64, size, n int) []byte { return in[m].AppendBundlePad(nil, pos, size, n) },
		BundleEnd: func(m int, pos uint64, size, n int) []byte { return in[m].AppendBundleAlignEnd(nil, pos, size, n) },
		JCC:       func(m int, pos uint64, n int) []byte { return in[m].AppendJCCPad(nil, pos, n) },
		IACAStart: func(m int) []byte { return in[m].AppendIACAStart(nil) },
		IACAEnd:   func(m int) []byte { return in[m].AppendIACAEnd(nil) },
		IsNop:     func(m int, code []byte) bool { return encoder.IsNop(code, encoder.Mode(m)) },
		Items:     []encodertest.Kind{encodertest.Op, encodertest.Label, encodertest.Jmp, encodertest.Align},
		Layout: func(m int, base uint64, items []encodertest.Item) ([]byte, error) {
			return layOut(builder.New(in[m], builder.Options{Base: base}), items)
		},
	}
}

func layOut(b *builder.Builder, items []encodertest.Item) ([]byte, error) {
	labels := map[int]builder.Label{}
	for _, it := range items {
		if it.Kind == encodertest.Label {
			labels[it.N] = b.NewLabel()
		}
	}
	for _, it := range items {
		switch it.Kind {
		case encodertest.Op:
			b.Op(it.Code...)
		case encodertest.Label:
			b.Bind(labels[it.N])
		case encodertest.Jmp:
			b.Jump(labels[it.N])
		case encodertest.Align:
			b.Align(it.Boundary)
		default:
			panic("it was not to be given " + it.Kind)
		}
	}
	return b.Build()
}

// isLong picks the layouts that a test of one option skips, since the growing sizes take most of a check's time.
func isLong(items []encodertest.Item) bool { return len(items) > 8 }

func TestALayoutMayBeSkippedOrRefused(t *testing.T) {
	right := reference()
	for want, refusal := range map[string]error{"<nil>": errors.ErrUnsupported, "too far": errors.New("too far")} {
		err := encodertest.Check(encodertest.Encoder{Modes: []int{64}, Items: right.Items, Layout: func(m int, base uint64, items []encodertest.Item) ([]byte, error) {
			if isLong(items) {
				return nil, errors.ErrUnsupported
			}
			if base%2 == 1 {
				return nil, refusal
			}
			return right.Layout(m, base, items)
		}})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestOwnPaddingExcusesNopsBesideAnAlignment(t *testing.T) {
	right := reference()
	e := encodertest.Encoder{Modes: []int{64}, Items: []encodertest.Kind{encodertest.Label, encodertest.Jmp, encodertest.Align}, MaxBoundary: 16}
	e.Layout = func(m int, base uint64, items []encodertest.Item) ([]byte, error) {
		if isLong(items) {
			return nil, errors.ErrUnsupported
		}
		var padded []encodertest.Item
		for _, it := range items {
			if it.Kind == encodertest.Align {
				padded = append(padded, encodertest.Item{Kind: encodertest.Op, Code: []byte{0x66, 0x90}})
			}
			padded = append(padded, it)
		}
		return right.Layout(m, base, padded)
	}
	if err := encodertest.Check(e); !strings.Contains(fmt.Sprint(err), "--own-padding") {
		t.Errorf("without it: %v", err)
	}
	e.OwnPadding = true
	if err := encodertest.Check(e); err != nil {
		t.Error(err)
	}
}

func TestTheLogSaysWhatWasNotChecked(t *testing.T) {
	right := reference()
	var log strings.Builder
	err := encodertest.Check(encodertest.Encoder{
		Modes: []int{64}, Layout: right.Layout, Items: []encodertest.Kind{encodertest.Label, encodertest.Jmp},
		Log: func(args ...any) { fmt.Fprintln(&log, args...) },
	})
	for _, want := range []string{"not set: Nop, Align,", "the Items: op, data, jne,", "Checked encoder, 64-bit"} {
		if err != nil || !strings.Contains(log.String(), want) {
			t.Errorf("%v, and want %q in the log:\n%s", err, want, &log)
		}
	}
}

func FuzzReference(f *testing.F) { encodertest.Fuzz(f, reference()) }

func BenchmarkCheck(b *testing.B) {
	for b.Loop() {
		if err := encodertest.Check(reference()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTheReferencePasses(t *testing.T) {
	if err := encodertest.Check(reference()); err != nil {
		t.Fatal(err)
	}
}

func TestADecodersFaultFailsNoRightEncoder(t *testing.T) {
	decoder, err := capstone.Open("")
	if err != nil {
		testenv.Missing(t, err)
	}
	defer decoder.Close()
	registerForm := func(int, int) []byte { return []byte{0x48, 0x0f, 0x1f, 0xc0} }
	e := encodertest.Encoder{Nop: registerForm, MinNopLength: 4, MaxNopLength: 4, Modes: []int{64}}
	if err := encodertest.Check(e, decoder); err != nil {
		t.Fatal(err)
	}
}

func TestFindings(t *testing.T) {
	right, never := reference(), make(chan []byte)
	defer close(never)
	for rule, e := range map[string]encodertest.Encoder{
		"exact-length":    {JCC: func(m int, pos uint64, n int) []byte { return right.Bundle(m, pos, 32, n) }},
		"jcc-erratum":     {Layout: right.Layout, Items: right.Items, PadsJumps: true, Modes: []int{64}},
		"trap-padding":    {Trap: right.Align},
		"mark-bytes":      {IACAEnd: right.IACAStart},
		"cpu-support":     {Nop: right.Nop, CPU: "i586"},
		"isnop-agreement": {Nop: right.Nop, IsNop: func(_ int, code []byte) bool { return code[0] == 0x90 }},
		"bundle-crossing": {BundleEnd: func(m int, pos uint64, size, n int) []byte { return right.Align(m, pos+uint64(n), size) }},
		"target-crash":    {Nop: func(_, n int) []byte { return bytes.Repeat([]byte{0x90}, 99)[:n:n] }},
		"target-hang":     {Nop: func(int, int) []byte { return <-never }, Timeout: 20 * time.Millisecond},
	} {
		err := encodertest.Check(e)
		wrong, ok := errors.AsType[*encodertest.Error](err)
		if !ok || slices.ContainsFunc(wrong.Findings, func(f encodertest.Finding) bool { return f.Rule != rule }) ||
			!strings.Contains(err.Error(), wrong.Findings[0].Request) {
			t.Errorf("want only %s, got %v", rule, err)
		}
	}
}

func TestWhatCannotBeCheckedIsAnError(t *testing.T) {
	right := reference()
	for want, e := range map[string]encodertest.Encoder{
		"no function":  {},
		"in its modes": {IACAEnd: right.IACAEnd, Modes: []int{16}},
		"not 16, 32":   {Nop: right.Nop, Modes: []int{8}},
		"unknown CPU":  {Nop: right.Nop, CPU: "z80"},
		"its Items":    {Layout: right.Layout},
		`no item "jz"`: {Layout: right.Layout, Items: []encodertest.Kind{"jmp", "jz"}},
		"Layout is set, but nothing": {Nop: right.Nop, MaxNopLength: 9, Items: right.Items,
			Layout: func(int, uint64, []encodertest.Item) ([]byte, error) { return nil, errors.ErrUnsupported }},
		"IACAEnd is set, but nothing": {Nop: right.Nop, MaxNopLength: 9, IACAEnd: right.IACAEnd, Modes: []int{16}},
		"negative":                    {Nop: right.Nop, MaxNopLength: -1},
		"MinNopLength":                {Nop: right.Nop, MinNopLength: 9, MaxNopLength: 8},
	} {
		if err := encodertest.Check(e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestFromAnotherModule(t *testing.T) {
	root, _ := filepath.Abs("../..")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/user")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} { // the same versions, so nothing is fetched
		data, err := os.ReadFile(filepath.Join(root, name))
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(passes bool, want string, args ...string) {
		t.Helper()
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); (err == nil) != passes || !strings.Contains(string(output), want) {
			t.Fatalf("go %s: %v, and want %q in:\n%s", args, err, want, output)
		}
	}
	const module = "github.com/nopdiff/nopdiff"
	expect(true, "", "mod", "edit", "-module=example.com/jit", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	expect(true, "ok", "test")
	expect(false, "Failing input written to", "test", "-run=^$", "-fuzz=FuzzPadding", "-fuzztime=500000x", "-fuzzminimizetime=50x", "-parallel=1")
	expect(false, "exact-length", "test", "-run=FuzzPadding")
}

func TestABaselineExcusesOnlyWhatFailed(t *testing.T) {
	wrongAt := func(lengths ...int) encodertest.Encoder {
		return encodertest.Encoder{Modes: []int{64}, Nop: func(_, n int) []byte {
			if slices.Contains(lengths, n) {
				n++
			}
			return bytes.Repeat([]byte{0x90}, n)
		}}
	}
	known, worse := wrongAt(777), wrongAt(5, 777)
	known.Baseline = filepath.Join(t.TempDir(), "baseline.json")
	worse.Baseline = known.Baseline
	if err := encodertest.Check(known); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with no file: %v", err)
	}
	if err := errors.Join(encodertest.Accept(known), encodertest.Check(known)); err != nil {
		t.Error(err)
	}
	if err := encodertest.Check(worse); err == nil || !strings.Contains(err.Error(), "nop 64 5") {
		t.Errorf("a new case: %v", err)
	}
}

func TestLimitsOfTheRange(t *testing.T) {
	for _, test := range []struct{ maxNop, maxBoundary, longest, widest int }{
		{0, 0, 1 << 16, 1 << 20}, {1 << 20, 0, 1 << 20, 1 << 20}, {9, 64, 63, 64},
	} {
		longest, widest := 0, 0
		nop := func(_, n int) []byte {
			longest = max(longest, n)
			return bytes.Repeat([]byte{0x90}, n)
		}
		err := encodertest.Check(encodertest.Encoder{
			MaxNopLength: test.maxNop, MaxBoundary: test.maxBoundary, Nop: nop,
			Align: func(mode int, pos uint64, boundary int) []byte {
				widest = max(widest, boundary)
				return nop(mode, int(-pos&uint64(boundary-1)))
			},
		})
		if err != nil || longest != test.longest || widest != test.widest {
			t.Errorf("%+v: padding up to %d, boundaries up to %d: %v", test, longest, widest, err)
		}
	}
}

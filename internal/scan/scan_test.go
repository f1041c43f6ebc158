package scan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func scanFiles(t testing.TB, options Options, paths ...string) *report.Report {
	t.Helper()
	engine := run.On(panel.New([]oracle.Oracle{model.New()}, nil))
	r, err := Run(context.Background(), engine, paths, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func scanCode(t testing.TB, options Options, code []byte) *report.Report {
	t.Helper()
	options.Raw, options.Stdin = true, bytes.NewReader(code)
	return scanFiles(t, options, "-")
}

// summary gives each finding as RULE@ADDRESS, and each note in brackets.
func summary(r *report.Report) string {
	var parts []string
	for _, f := range r.Findings {
		parts = append(parts, fmt.Sprintf("%s@%d", f.Rule, f.Place.Address))
	}
	for _, f := range r.Notes {
		parts = append(parts, fmt.Sprintf("(%s@%d)", f.Rule, f.Place.Address))
	}
	slices.Sort(parts)
	return strings.Join(append(parts, r.Errors...), " ")
}

const (
	startMark = "bb6f000000 646790 "
	endMark   = "bbde000000 646790 "
)

func TestRules(t *testing.T) {
	on := func(name string, mode oracle.Mode) Options {
		cpu, err := rules.ParseCPU(name)
		if err != nil {
			t.Fatal(err)
		}
		return Options{Mode: mode, Rules: rules.Options{CPU: cpu}}
	}
	in32, old := Options{Mode: 32}, on("i586", 32)
	nops := func(n int) string { return strings.Repeat("90", n) }
	for _, test := range []struct {
		name       string
		options    Options
		code, want string
	}{
		{"32-bit LEA in 64-bit code", Options{}, "90 8d7600 c3", "no-effect@1"},
		{"the same in 32-bit code", in32, "90 8d7600 c3", ""},
		{"after a return", Options{}, "c3 8d7600 31c0 c3", "(no-effect@1)"},
		{"after a return, but jumped to", Options{}, "7401 c3 8d7600 c3", "no-effect@3"},
		{"jumped over", Options{}, "eb03 8d7600 c3", "(no-effect@2)"},
		{"in the case of a switch", Options{}, "ffe0 31c0 8d742600 c3", "no-effect@4"},
		{"after a call", Options{}, "ffd0 8d7600 c3", "no-effect@2"},
		{"after a call that ends its function", Options{}, "ffd0 8d7600 90 554889e5 5d c3", "(no-effect@2)"},
		{"a MOV that zero-extends", Options{}, "6690 89c0 89f6 8bff c3", ""},
		{"the shortest LEAs, which zero-extend", Options{}, "8d36 8d6d00 458d6d00 458d2424 c3", ""},
		{"a constant that the linker made 0", Options{}, "8d8000000000 c3", ""},
		{"the same bytes up to a boundary", Options{Base: 10}, "8d8000000000 c3", "no-effect@10"},
		{"XCHG of EAX", Options{}, "87c0 c3", "no-effect@0"},
		{"XCHG of EBX around CPUID", Options{}, "87db 0fa2 87db c3", ""},
		{"a 16-bit filler", Options{}, "90 8d7400 c3", "whole-instructions@1"},
		{"one after a real LEA with its first bytes", Options{}, "31c0 31d2 8d742408 90 8d7400 c3" + strings.Repeat("cc", 12), "whole-instructions@9"},
		{"a real LEA with its bytes", Options{}, "90 8d740001 c3", ""},
		{"a 16-bit jump", in32, "90 66e903000000 8d7400 c3", "jump-target@1"},

		{"three zeros", Options{}, "90 000000 c3", "zero-fill@1"},
		{"one zero before RET", Options{}, "909090 00 c3", "zero-fill@3"},
		{"one zero before a loop", Options{}, "31c990 00 ffc9 75fc c3", "zero-fill@3"},
		{"a real ADD", Options{}, "909090 00c3 c3", ""},
		{"a real ADD after a call", Options{}, "90 ffd0 00c0 87c0 c3", "no-effect@5"},
		{"a real ADD as a target", Options{}, "7401 c3 00c0 fec0 87c0 c3", "no-effect@7"},
		{"zeros after a return", Options{}, "c3 000000 31c0 c3 0000", ""},
		{"zeros after a call, before a function", Options{}, "ffd0 0000 554889e5 5d c3", "(zero-gap@2)"},
		{"zeros after a call that returns", Options{}, "ffd0 0000 31c0 c3", "zero-fill@2"},
		{"a jump into zeros", Options{}, "eb01 000000 c3", "(stray-bytes@2) zero-fill@3"},
		{"a 32-bit NOP in 16-bit code", Options{Mode: 16}, "0f1f840000000000 c3", "zero-fill@5"},
		{"a table after a return", Options{}, "c3 01000000 02000000 8d7600 f090", ""},

		{"LOCK", Options{}, "f0 0f1f00 c3", "valid-encoding@0"},
		{"15 bytes", Options{}, strings.Repeat("66", 14) + "90 c3", ""},
		{"16 bytes, and the code after them", Options{}, strings.Repeat("66", 15) + "90 87c0 c3", "no-effect@16 valid-encoding@0"},
		{"a NOP that is cut off", Options{}, "31c0 0f1f44", "whole-instructions@2"},

		{"a jump into a NOP", Options{}, "7402 0f1f4000 c3", "jump-into-nop@0"},
		{"into one that never runs", Options{}, "eb01 0f1f00 c3", "jump-into-nop@0"},
		{"backwards", Options{}, "0f1f4000 75fc c3", "jump-into-nop@4"},
		{"a jump over LOCK", Options{}, "7401 f00fb10f c3", ""},

		{"0F 1F on an i586", old, "0f1f00 c3", "cpu-support@0"},
		{"ENDBR32 on an i586", old, "f30f1efb c3", "cpu-support@0"},
		{"ENDBR32 on an i686", on("i686", 32), "f30f1efb c3", "cpu-support@0"},
		{"ENDBR32 on a Pentium Pro", on("pentiumpro", 32), "f30f1efb c3", ""},
		{"PREFETCHW on an i586", old, "0f0d08 c3", "cpu-support@0"},
		{"both prefetches on a Geode", on("geode", 32), "0f1800 0f0d08 c3", ""},
		{"66 90 on an i286", on("i286", 16), "6690 c3", "cpu-support@0"},
		{"where it never runs", old, "c3 0f1f00", "(cpu-support@1)"},
		{"what an i586 has", old, "6690 8d7600 f390 c3", ""},

		{"paired marks", Options{}, startMark + "ffc0" + endMark + "c3", ""},
		{"no end mark", Options{}, startMark + "c3", "mark-pairing@0"},
		{"no start mark", Options{}, "90" + endMark + "c3", "mark-pairing@1"},
		{"reversed marks", Options{}, endMark + startMark + "c3", "mark-pairing@0"},
		{"two start marks", Options{}, startMark + startMark + endMark + "c3", "mark-pairing@0"},
		{"a mark inside a constant", Options{}, "48b8" + startMark + "c3", ""},

		{"ending on a bundle", Options{Bundle: 32}, nops(30) + "31c0 c3", ""},
		{"crossing a bundle", Options{Bundle: 32}, nops(31) + "31c0 c3", "bundle-crossing@31"},
		{"a start off the bundle", Options{Bundle: 32, Base: 16}, "c3", "bundle-start@16"},
		{"a return short of the line", Options{Rules: rules.Options{JCC: true}}, nops(30) + "c3", ""},
		{"a return that ends on it", Options{Rules: rules.Options{JCC: true}}, nops(31) + "c3", "jcc-erratum@31"},
		{"a fused pair across it", Options{Rules: rules.Options{JCC: true}}, nops(30) + "39c8 7400 c3", "jcc-erratum@30"},
		{"CMP and JS do not fuse", Options{Rules: rules.Options{JCC: true}}, nops(30) + "39c8 7800 c3", ""},
		{"nor memory with a constant", Options{Rules: rules.Options{JCC: true}}, nops(29) + "833801 7400 c3", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := summary(scanCode(t, test.options, testenv.Hex(test.code))); got != test.want {
				t.Errorf("%s: got %q, want %q", test.code, got, test.want)
			}
		})
	}
}

func TestOneCauseIsOneFinding(t *testing.T) {
	r := scanCode(t, Options{}, testenv.Hex("90 8d7600 ffc0 8d742600 c3"))
	if len(r.Findings) != 1 || r.Findings[0].Count != 2 || r.Findings[0].Bytes != "8d7600" || r.Cases != 5 {
		t.Errorf("got %+v in %d cases", r.Findings, r.Cases)
	}
}

func TestMarks(t *testing.T) {
	code := "0f0b" + startMark + "ffc0" + endMark + "0f0b" + "bb11010000 646790" + "65c604256f0000006f 65c60425de000000de c3"
	r := scanCode(t, Options{Base: 100}, testenv.Hex(code))
	var got []string
	for _, m := range r.Marks {
		got = append(got, fmt.Sprintf("%s %s %d@%d", m.Kind, m.Form, m.Tag, m.Address))
	}
	want := []string{"start ud2 111@100", "end ud2 222@112", "ssc plain 273@122", "start msvc 111@130", "end msvc 222@139"}
	if !slices.Equal(got, want) || r.Padding.Bytes != 0 || summary(r) != "" {
		t.Errorf("got %q, %d bytes of padding, %q", got, r.Padding.Bytes, summary(r))
	}
}

func TestFacts(t *testing.T) {
	// A loop head, a breakpoint, a jump over 14 bytes, and a linker's fill.
	code := "31c0 6690 ffc0 75fc cc ffc0 eb0e 8db42600000000 8db42600000000 c3 cccccc"
	r := scanCode(t, Options{Mode: 32}, testenv.Hex(code))
	got := fmt.Sprint(r.Padding, r.Files[0].Styles)
	want := "{21 [{LEA filler 2 14} {INT3 3 3} {90 NOP 1 2} {jump 1 2}] [{2 1 2} {3 1 3} {16-31 1 16}] " +
		"[{jumped over 1 16} {between functions 1 3} {runs, before a jump target 1 2}]} [lea7 (GNU as)]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// checkSums holds a report to what is true of any input.
func checkSums(t *testing.T, r *report.Report) {
	t.Helper()
	for _, shares := range [][]report.Share{r.Padding.ByForm, r.Padding.ByLength, r.Padding.ByPlace} {
		var sum int64
		for _, share := range shares {
			sum += share.Bytes
		}
		if sum != r.Padding.Bytes {
			t.Errorf("%v adds up to %d, not %d", shares, sum, r.Padding.Bytes)
		}
	}
	for _, f := range r.Files {
		if f.Padding > f.Examined || f.Examined > f.Code {
			t.Errorf("impossible sizes: %+v", f)
		}
	}
}

func TestRandomDataGivesNoFinding(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		data := make([]byte, 1024)
		_, _ = random.Read(data)
		data[0] = 0xc3
		r := scanCode(t, Options{}, data)
		checkSums(t, r)
		if len(r.Findings) > 0 {
			t.Errorf("%s in %x", summary(r), data)
		}
	}
}

func FuzzScanDump(f *testing.F) {
	for _, seed := range []string{
		"90 8d7600 c3", "eb01 0f1f00 00 c3", "0f0b" + startMark + endMark, "554889e5 ffd0 0000 f090 cc",
		"488d1509000000 486304ba 4801d0 ffe0 08000000 0f000000 8807 000000 ffc0 c3", "7402 c3 cccccccccc 482e89d8 e8f3ffffff 4190 90 c3",
	} {
		f.Add(testenv.Hex(seed), uint8(2))
	}
	f.Fuzz(func(t *testing.T, code []byte, mode uint8) {
		checkSums(t, scanCode(t, Options{Mode: 16 << (mode % 3), Bundle: 32, Rules: rules.Options{JCC: true}}, code))
	})
}

// A style may reuse the memory of its reply, so workers that asked it at once would spoil each other's answers.
func TestReportDoesNotDependOnJobs(t *testing.T) {
	var code []byte
	style := &rules.Style{Name: "pairs", Answer: func(r layout.Request) layout.Reply {
		for code = code[:0]; len(code) < r.Length; runtime.Gosched() {
			code = append(code, 0x66, 0x90)
		}
		return layout.Reply{Code: code}
	}}
	dir := t.TempDir()
	for n := 2; n <= 32; n++ {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(n)), testenv.Hex(strings.Repeat("6690", n)+"c3"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var first *report.Report
	for _, jobs := range []int{1, 2, 8, 8, 8} {
		engine := run.On(panel.New([]oracle.Oracle{model.New()}, nil))
		engine.Jobs = jobs
		r, err := Run(t.Context(), engine, []string{dir}, Options{Raw: true, Styles: []*rules.Style{style}})
		first = cmp.Or(first, r)
		if err != nil || !reflect.DeepEqual(r.Scan, first.Scan) || !slices.Equal(r.Files[0].Styles, []string{"pairs"}) {
			t.Fatalf("%d jobs gave %+v, %v; one gave %+v", jobs, r.Scan, err, first.Scan)
		}
	}
}

package scan

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestWhatIsMissingIsNotExamined(t *testing.T) {
	first := jitdump("f", testenv.Hex("31c0 90 c3"))
	both := jitdump("f", testenv.Hex("31c0 90 c3"), bytes.Repeat([]byte{0xc3}, 500))
	const v8 = "Instructions (size = 12)\n0x7f0000001000     0  31c0     xorl rax,rax\n0x7f0000001002     2  c3     retl\n"
	const hotSpot = "Compiled method (c1) B::f\n main code [0x1,0x2] = 6\n stub code [0x2,0x3] = 2\n[MachCode]\n  0x00007f0000001000: 31c0 90c3\n"
	for _, test := range []struct {
		name    string
		content []byte
		want    string
	}{
		{"a whole jitdump", both, "100.0%"},
		{"one that is cut off", both[:len(first)+96], "4.0%"},
		{"one that its writer has grown by zeros", append(slices.Clone(first), make([]byte, 96)...), "100.0%"},
		{"a listing of V8 that is cut off", []byte(v8), "25.0%"},
		{"one of HotSpot", []byte(hotSpot), "50.0%"},
	} {
		r := scanContent(t, Options{MinExamined: 95}, test.content)
		if got := report.Total(r.Files).ExaminedShare(); got != test.want || (len(r.Findings) == 0) != (got == "100.0%") {
			t.Errorf("%s: %s is examined, with %q; want %s", test.name, got, summary(r), test.want)
		}
	}
}

func TestLongJitdumpIsOneFileInSmallParts(t *testing.T) {
	const count = 10_000
	content := jitdump("f", slices.Repeat([][]byte{testenv.Hex("8d7600 c3")}, count)...)
	r := scanContent(t, Options{}, content)
	if len(r.Files) != 1 || r.Files[0].Examined != 4*count || len(r.Findings) != 1 {
		t.Fatalf("got %+v and %s", r.Files, summary(r))
	}
	if f := r.Findings[0]; f.Count != count || len(f.ListedPlaces()) != report.MostPlaces || f.OtherPlaces[0].Symbol != "f1" {
		t.Errorf("%d places, of which %d are listed", f.Count, len(f.ListedPlaces()))
	}
	for o, err := range object.Read("-", io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))) {
		largest := 0
		if err == nil {
			err = o.EachPart(func(part *object.Object) error { largest = max(largest, len(part.Sections)); return nil })
		}
		if err != nil || largest > count/2 {
			t.Errorf("a part has %d functions; %v", largest, err)
		}
	}
}

// All that a scan allocates is counted, which bounds its peak whenever the collector runs.
// A trial's lists have a fixed limit, so the measure is how much more a longer dump takes.
func TestMemoryOfDenseDumps(t *testing.T) {
	const size = 1 << 20
	// A collection or a move to another core would lose a pooled table, and add its size to just one of the two scans.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	path := filepath.Join(t.TempDir(), "dump")
	allocated := func(code []byte) int64 {
		if err := os.WriteFile(path, code, 0o666); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := scanFiles(t, Options{Raw: true}, path)
		runtime.ReadMemStats(&after)
		if r.Files[0].Examined < r.Files[0].Code-2 {
			t.Errorf("%x...: only %d bytes are examined", code[:8], r.Files[0].Examined)
		}
		return int64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, unit := range []string{"ffd0 90 c3", "7400 6690"} {
		for _, end := range []string{"c3", "c3 06"} { // swept, and followed
			dump := func(size int) []byte {
				return append(bytes.Repeat(testenv.Hex(unit), size/4), testenv.Hex(end)...)
			}
			allocated(dump(size)) // This fills the pool.
			short := allocated(dump(size))
			if more := allocated(dump(2*size)) - short; more > 3*size {
				t.Errorf("%s ... %s: %.1f bytes for each of the dump", unit, end, float64(more)/size)
			}
		}
	}
}

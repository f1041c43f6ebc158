package scan

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/report"
)

// busyScript makes V8 compile a jump table, constants, a regular expression and some of node's library.
const busyScript = `
function pick(x) {
  switch (x & 15) {
    case 0: return x + 1; case 1: return x * 3; case 2: return x - 7; case 3: return x ^ 5;
    case 4: return x >> 1; case 5: return 9; case 6: return x | 64; case 7: return x & 77; default: return 0;
  }
}
function hotLoop(n) { let s = 0; for (let i = 0; i < n; i++) s += pick(i) * 1.5; return s; }
for (let k = 0; k < 500; k++) util.inspect({ k: [hotLoop(2000)] }).replace(/[1-3]+\.(\d|x)/g, "$1");`

// scanClean scans what a JIT wrote, which must be nearly all understood, and right.
func scanClean(t *testing.T, content []byte, format string) {
	t.Helper()
	r := scanFiles(t, Options{Stdin: bytes.NewReader(content)}, "-")
	if len(r.Findings)+len(r.Errors) > 0 || len(r.Files) != 1 {
		t.Fatalf("the JIT's own code gives %s", summary(r))
	}
	if f := r.Files[0]; f.Format != format || f.Code < 500 || f.Examined < f.Code*7/10 {
		t.Errorf("got %+v", f)
	}
}

func wantPlanted(t *testing.T, content []byte, symbol string, address uint64) {
	t.Helper()
	r := scanFiles(t, Options{Stdin: bytes.NewReader(content)}, "-")
	if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return f.Rule == "no-effect" && strings.Contains(f.Place.Symbol, symbol) && f.Place.Address == address
	}) {
		t.Errorf("got %s; want no-effect@%d in %s", summary(r), address, symbol)
	}
}

// plantInListing overwrites the second group of a pattern, whose first is the row's address.
func plantInListing(t *testing.T, listing, row, filler, symbol string) {
	t.Helper()
	m := regexp.MustCompile(row).FindStringSubmatchIndex(listing)
	if m == nil {
		t.Fatalf("the listing has no %s", row)
	}
	address, _ := strconv.ParseUint(listing[m[2]:m[3]], 16, 64)
	wantPlanted(t, []byte(listing[:m[4]]+filler+listing[m[5]:]), symbol, address)
}

func TestLiveNode(t *testing.T) {
	t.Chdir(t.TempDir())
	listing := execute(t, "node", "--perf-prof", "--print-opt-code", "--no-concurrent-recompilation", "-e", busyScript)
	scanClean(t, []byte(listing), "V8 listing, 64-bit")
	plantInListing(t, listing, `(?s)name = hotLoop\n.*?\n0x(\w+) +\w+  ([0-9a-f]{6})`, "8d7600", "hotLoop")

	paths, _ := filepath.Glob("jit-*.dump")
	dump, err := os.ReadFile(strings.Join(paths, ""))
	if err != nil {
		t.Fatal(err)
	}
	scanClean(t, dump, "jitdump, 64-bit")
	for o, err := range object.Read("-", io.NewSectionReader(bytes.NewReader(dump), 0, int64(len(dump)))) {
		if err != nil {
			t.Fatal(err)
		}
		var all []*object.Section
		if err := o.EachPart(func(part *object.Object) error { all = append(all, part.Sections...); return nil }); err != nil {
			t.Fatal(err)
		}
		hot := all[slices.IndexFunc(all, func(s *object.Section) bool { return strings.Contains(s.Symbol(0), "hotLoop") })]
		at := bytes.Index(dump, hot.Code)
		copy(dump[at:], "\x8d\x76\x00")
		wantPlanted(t, dump[:at+len(hot.Code)+20], "hotLoop", hot.Address) // as if node were still writing
	}
}

func TestLiveJava(t *testing.T) {
	listing := execute(t, "java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintAssembly", "-Xbatch", "--list-modules")
	scanClean(t, []byte(listing), "HotSpot listing, 64-bit")
	plantInListing(t, listing, `(?s)String::hashCode \(.*?\[Verified Entry Point\].*?\n  0x(\w+): (\w{4} \w{4})`, "8d76 00c3", "java.lang.String::hashCode")
}

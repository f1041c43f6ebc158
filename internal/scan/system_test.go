package scan

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

func execute(t testing.TB, tool string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Tool(t, tool), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", tool, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func libc(t testing.TB, mode string) string {
	path := execute(t, "gcc", mode, "-print-file-name=libc.so.6")
	if !filepath.IsAbs(path) {
		testenv.Missing(t, errors.New("libc for gcc "+mode))
	}
	return path
}

func libLLVM(t testing.TB) string {
	found, _ := filepath.Glob("/usr/lib/*/libLLVM*.so.*")
	if len(found) == 0 {
		testenv.Missing(t, errors.New("libLLVM"))
	}
	return found[len(found)-1]
}

func TestStockBinariesAreClean(t *testing.T) {
	goCommand := filepath.Join(execute(t, "go", "env", "GOROOT"), "bin", "go")
	r := scanFiles(t, Options{}, libc(t, "-m64"), libc(t, "-m32"), goCommand, libLLVM(t))
	checkSums(t, r)
	if len(r.Findings)+len(r.Errors) > 0 || len(r.Files) != 4 {
		t.Errorf("%d files gave %s", len(r.Files), summary(r))
	}
	for _, f := range r.Files {
		if f.Examined < f.Code*9/10 || f.Padding == 0 {
			t.Errorf("too little is examined: %+v", f)
		}
	}
}

// Zydis is asked at each of the model's boundaries. Since the items tile the
// code, equal lengths mean that its own sweep would give the same boundaries.
func TestBoundariesEqualZydis(t *testing.T) {
	decoder, err := zydis.Open("")
	if err != nil {
		testenv.Missing(t, err)
	}
	defer decoder.Close()
	for _, path := range []string{libc(t, "-m64"), libc(t, "-m32"), libLLVM(t)} {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for o, err := range object.Read(path, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))) {
			if err != nil {
				t.Fatal(err)
			}
			compared, unexamined := 0, 0
			for _, m := range codemap.Find(o) {
				compared += compareBoundaries(t, decoder, m)
				for _, function := range m.Functions {
					for at := function.Start; at < function.End; at++ {
						if !m.Covers(at) {
							unexamined++
						}
					}
				}
			}
			t.Logf("%s: %d instructions; %d bytes of functions not examined", path, compared, unexamined)
			if compared < 100_000 {
				t.Error("too few")
			}
		}
	}
}

func compareBoundaries(t *testing.T, decoder oracle.Oracle, m *codemap.Map) (compared int) {
	batch, results := oracle.Batch{Mode: m.Mode}, make([]oracle.Result, 4096)
	var lengths []int
	flush := func() {
		if err := decoder.Judge(batch, results[:len(lengths)]); err != nil {
			t.Fatal(err)
		}
		for i, length := range lengths {
			if int(results[i].Length) != length {
				t.Fatalf("%x: the model gives %d bytes, Zydis %v", batch.Inputs[i].Code(), length, results[i])
			}
		}
		compared += len(lengths)
		batch.Inputs, lengths = batch.Inputs[:0], lengths[:0]
	}
	for item := range m.Items() {
		if item.Kind == codemap.Zeros {
			continue
		}
		batch.Inputs, lengths = append(batch.Inputs, oracle.NewInput(m.Code[item.At:])), append(lengths, item.End-item.At)
		if len(lengths) == len(results) {
			flush()
		}
	}
	flush()
	return compared
}

func compiled(t testing.TB, flags ...string) []byte {
	dir := t.TempDir()
	source, out := filepath.Join(dir, "a.c"), filepath.Join(dir, "a")
	if err := os.WriteFile(source, []byte("int main(int n, char **v) { int s = 0; while (n--) s += *v[n]; return s; }"), 0o666); err != nil {
		t.Fatal(err)
	}
	execute(t, "clang", append(flags, "-O2", source, "-o", out)...)
	content, err := os.ReadFile(out)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, flags := range [][]string{
		{}, {"-c"}, {"-c", "--target=x86_64-windows-msvc"}, {"-c", "--target=x86_64-apple-darwin"},
	} {
		whole := compiled(t, flags...)
		scan := func(content []byte) (files, failures int) {
			r := scanFiles(t, Options{Stdin: bytes.NewReader(content), Rules: rules.Options{JCC: true}}, "-")
			checkSums(t, r)
			return len(r.Files), len(r.Errors)
		}
		if files, failures := scan(whole); files != 1 || failures != 0 {
			t.Errorf("%v: the whole file is not scanned", flags)
		}
		for range 300 {
			cut := random.IntN(len(whole) - 8)
			if files, failures := scan(whole[:cut]); files != 0 || failures != 1 {
				t.Errorf("%v: no error for the first %d of %d bytes", flags, cut, len(whole))
			}
			damaged := bytes.Clone(whole)
			for range 8 {
				damaged[random.IntN(len(damaged))] = []byte{0, 1, 0x7f, 0xff}[random.IntN(4)]
			}
			if files, failures := scan(damaged); files+failures != 1 {
				t.Errorf("%v: a damaged file gave %d results and %d errors", flags, files, failures)
			}
		}
	}
}

// BenchmarkLibLLVM also reports how many times longer objdump -d takes, in CPU time.
func BenchmarkLibLLVM(b *testing.B) {
	path := libLLVM(b)
	objdump := exec.Command(testenv.Tool(b, "objdump"), "-d", path)
	if err := objdump.Run(); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		b.SetBytes(scanFiles(b, Options{}, path).Files[0].Code)
	}
	peer := objdump.ProcessState.UserTime() + objdump.ProcessState.SystemTime()
	b.ReportMetric(float64(peer)/float64(b.Elapsed()/time.Duration(b.N)), "objdump/scan")
}

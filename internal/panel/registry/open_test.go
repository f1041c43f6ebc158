package registry

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/ctest"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	os.Exit(m.Run())
}

func mustOpen(t testing.TB, options Options) *Set {
	t.Helper()
	set, err := Open(options)
	if err != nil {
		testenv.Missing(t, err)
	}
	t.Cleanup(func() {
		if err := set.Close(); err != nil {
			t.Error(err)
		}
	})
	return set
}

func names(set *Set) (all []string) {
	for _, o := range set.Oracles {
		all = append(all, o.Info().Name)
	}
	return all
}

func TestNames(t *testing.T) {
	set := mustOpen(t, Options{Names: []string{" X86asm", "model", "x86ASM"}})
	if got := names(set); !slices.Equal(got, []string{"x86asm", "model"}) {
		t.Error(got)
	}
	for name, want := range map[string]string{
		"xed":               `unknown oracle "xed": the oracles are model, `,
		"model=/tmp":        "takes no path",
		"zydis=":            "no path after the =",
		"capstone=/No/Such": "/No/Such",
		"objdump=/no/such":  "to install it: apt-get install binutils",
	} {
		for _, isolated := range []bool{false, true} {
			if _, err := Open(Options{Names: []string{"model", name}, Isolate: isolated}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", name, err, want)
			}
		}
	}
}

func TestUnnamedOraclesMayBeMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, bulk := range []bool{false, true} {
		set := mustOpen(t, Options{Bulk: bulk, Isolate: true})
		seen := names(set)
		for _, missing := range set.Missing {
			seen = append(seen, missing.Name)
			if missing.Name == "objdump" && (missing.Reason == "" || missing.Install == "") {
				t.Errorf("%+v does not say why or what to do", missing)
			}
		}
		for _, name := range Names() {
			if want := name != "objdump" && name != "ndisasm" || !bulk; slices.Contains(seen, name) != want {
				t.Errorf("bulk %v: %s among %v, want %v", bulk, name, seen, want)
			}
		}
		if slices.Contains(names(set), "objdump") {
			t.Error("objdump was found on an empty PATH")
		}
	}
}

func faulty(t *testing.T, flags ...string) string {
	source, err := os.ReadFile("testdata/faulty.c")
	if err != nil {
		t.Fatal(err)
	}
	return ctest.Library(t, string(source), flags...)
}

// hintSpace is 0F 18..1F with each ModRM after each of some prefixes: a batch of the usual size.
func hintSpace() oracle.Batch {
	batch := oracle.Batch{Mode: oracle.Mode64}
	for _, prefixes := range []string{"", "\x66\x2e", "\x48\x67", "\xf3\x41"} {
		for i := range 8 * 256 {
			code := append([]byte(prefixes), 0x0f, 0x18+byte(i>>8), byte(i))
			batch.Inputs = append(batch.Inputs, oracle.NewInput(append(code, make([]byte, oracle.MaxLength-len(code))...)))
		}
	}
	return batch
}

func eachOracle(b *testing.B, run func(*testing.B, Options)) {
	for _, e := range registry {
		b.Run(e.name, func(b *testing.B) { run(b, Options{Names: []string{e.name}}) })
		if e.kind == library {
			b.Run(fmt.Sprint(e.name, "-isolated"), func(b *testing.B) { run(b, Options{Names: []string{e.name}, Isolate: true}) })
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	batch := hintSpace()
	out := make([]oracle.Result, len(batch.Inputs))
	eachOracle(b, func(b *testing.B, options Options) {
		o := mustOpen(b, options).Oracles[0]
		for b.Loop() {
			if err := o.Judge(batch, out); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(out)), "ns/input")
	})
}

func BenchmarkOpen(b *testing.B) {
	eachOracle(b, func(b *testing.B, options Options) {
		for b.Loop() {
			mustOpen(b, options).Close()
		}
	})
}

// Package testenv helps tests that need other programs.
package testenv

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Missing ends a test that lacks an oracle or a tool. Under `make test` and
// `make test-extra`, which install them all, that is a failure. Only a bare `go test` skips.
func Missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("NOPDIFF_TEST_ALL") != "" {
		t.Fatalf("missing, and this test needs it: %v", err)
	}
	t.Skipf("missing (`make test` or `make test-extra` installs it): %v", err)
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Eventually waits for something that another process does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("never happened:", what)
		}
	}
}

// Hex reads hex in which a word such as 66*3 repeats.
func Hex(text string) []byte {
	code := []byte{}
	for word := range strings.FieldsSeq(text) {
		digits, count, repeats := strings.Cut(word, "*")
		times := 1
		if repeats {
			times, _ = strconv.Atoi(count)
		}
		part, err := hex.DecodeString(strings.Repeat(digits, times))
		if err != nil {
			panic(fmt.Sprintf("%q: %v", text, err))
		}
		code = append(code, part...)
	}
	return code
}

// Newest returns the path of a file of the newest binutils, LLVM, NASM or
// Capstone, such as "bin/as". Only `make test-extra` installs those, so the test
// must be named TestExtra... and stand in a file with the build tag extra.
func Newest(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(source, "../../../../.tools/newest", name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, err)
	}
	return path
}

// UseNewest puts the programs of [Newest] first on the test's PATH.
func UseNewest(t testing.TB) {
	t.Helper()
	t.Setenv("PATH", Newest(t, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// TimeWitnesses reports which share of n planted faults find finds, and the median and worst time that it takes to.
func TimeWitnesses(b *testing.B, n int, find func(i int) bool) {
	var times []float64
	for i := range n {
		if start := time.Now(); find(i) {
			times = append(times, time.Since(start).Seconds()*1000)
		}
	}
	if slices.Sort(times); len(times) == 0 {
		b.Fatal("no fault was found")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(n), "faults")
	b.ReportMetric(100*float64(len(times))/float64(n), "%found")
	b.ReportMetric(times[len(times)/2], "median-ms")
	b.ReportMetric(times[len(times)-1], "worst-ms")
}

package llvm

import (
	"errors"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func open() (oracle.Oracle, error) { return Open("") }

func system(t *testing.T) oracle.Oracle {
	o, err := open()
	if err != nil {
		testenv.Missing(t, err)
	}
	t.Cleanup(func() { o.Close() })
	return o
}

func TestContract(t *testing.T) {
	if version := system(t).Info().Version; !regexp.MustCompile(`^\d+\.\d+\.\d+`).MatchString(version) {
		t.Errorf("the version is %q", version)
	}
	oracletest.Run(t, open)
	oracletest.NoAllocations(t, open)
}

// Debian and Ubuntu keep several releases side by side.
func TestEveryInstalledRelease(t *testing.T) { testReleases(t, "/usr/lib/*/libLLVM*.so.*1") }

func testReleases(t *testing.T, pattern string) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		testenv.Missing(t, errors.New(pattern))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			oracletest.Run(t, func() (oracle.Oracle, error) { return Open(path) })
		})
	}
}

func TestLonePrefixesAreJoined(t *testing.T) {
	o := system(t)
	for code, want := range map[string]string{
		"\xf0\x01\x00\x90": "3 bytes",
		"\x41\x66\x90\x90": "3 bytes, nop",
		"\xf0\xf0":         "refused",
		"\xf0\x0f\x1f":     "refused",
	} {
		if r, err := oracle.JudgeOne(o, oracle.Mode64, []byte(code)); err != nil || r.String() != want {
			t.Errorf("% x: got %v, %v; want %s", code, r, err, want)
		}
	}
	if text := o.Describe(oracle.Mode64, []byte{0xf0, 0x01, 0x00}); text != "lock add dword ptr [rax], eax" {
		t.Errorf("f0 01 00 is %q", text)
	}
}

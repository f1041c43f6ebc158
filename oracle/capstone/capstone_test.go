package capstone

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/ctest"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func TestSystem(t *testing.T) { testLibrary(t, "") }

func testLibrary(t *testing.T, path string, flags ...string) *decoder {
	open := func() (oracle.Oracle, error) { return Open(path) }
	o, err := open()
	if err != nil {
		testenv.Missing(t, err)
	}
	defer o.Close()
	oracletest.Run(t, open)
	oracletest.NoAllocations(t, open)
	if text := o.Describe(oracle.Mode64, []byte{0x0f, 0x1f, 0x00}); text != "nop dword ptr [rax]" {
		t.Errorf("0f 1f 00 is %q", text)
	}
	d := o.(*decoder)
	ctest.Constants(t, "capstone/capstone.h", map[string]int{
		"CS_API_MAJOR":                int(d.major),
		"CS_ARCH_X86":                 archX86,
		"CS_MODE_16":                  int(csMode(oracle.Mode16)),
		"CS_MODE_32":                  int(csMode(oracle.Mode32)),
		"CS_MODE_64":                  int(csMode(oracle.Mode64)),
		"offsetof(cs_insn, id)":       idAt,
		"offsetof(cs_insn, size)":     sizeAt,
		"offsetof(cs_insn, mnemonic)": d.mnemonicAt,
		"offsetof(cs_insn, op_str)":   d.mnemonicAt + mnemonicBytes,
		"sizeof((cs_insn){0}.op_str)": operandsBytes,
		"sizeof(cs_insn) <= 512":      1,
		"X86_INS_ENDING < 65536":      1,
	}, flags...)
	return d
}

func TestUnknownMajorIsRefused(t *testing.T) {
	for _, major := range []string{"3", "6"} {
		_, err := Open(ctest.Library(t, "void cs_version(int *major, int *minor) { *major = "+major+"; *minor = 1; }"))
		if err == nil || !strings.Contains(err.Error(), "is Capstone "+major+".1, and only versions 4 and 5") {
			t.Errorf("version %s: %v", major, err)
		}
	}
}

func TestExactVersionMustMatchTheLibrary(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "pkgconfig"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "pkgconfig", "capstone.pc"), []byte("Name: capstone\nVersion: 4.0.2\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for reported, want := range map[string]string{"4.0": "4.0.2", "5.0": "5.0"} {
		if got := exactVersion(filepath.Join(dir, "libcapstone.so"), reported); got != want {
			t.Errorf("%s became %s, want %s", reported, got, want)
		}
	}
}

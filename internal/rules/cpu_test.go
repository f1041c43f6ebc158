package rules

import (
	"encoding/hex"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func lacks(t *testing.T, name string, mode oracle.Mode, text string) bool {
	t.Helper()
	cpu, err := ParseCPU(name)
	if err != nil {
		t.Fatal(err)
	}
	code, _ := hex.DecodeString(text)
	var inst model.Inst
	inst.Decode(code, mode)
	return cpu.Lacks(&inst)
}

const nopl, endbr32, reserved18, prefetchNTA, prefetchT2, prefetchWrite = "0f1f00", "f30f1efb", "0f18c0", "0f1800", "0f1818", "0f0d08"

func TestWhatEachCPULacks(t *testing.T) {
	hints := nopl + " " + endbr32 + " " + reserved18 + " "
	sse := prefetchNTA + " " + prefetchT2 + " "
	for _, test := range []struct {
		names string
		mode  oracle.Mode
		lacks string
	}{
		{"i286", 16, hints + sse + prefetchWrite + " 6690"},
		{"i386 i486 I586 i686 k6 lakemont", 16, hints + sse + prefetchWrite},
		{"i386 i486 I586 i686 k6 lakemont", 32, hints + sse + prefetchWrite},
		{"k6-2 k6_2 c3 winchip2", 32, hints + sse},
		{"c3-2 nehemiah", 32, hints + prefetchWrite},
		{"geode", 32, hints},
		{"pentiumpro pentium3 prescott nocona x86-64", 32, prefetchWrite},
		{"athlon core2 haswell broadwell x86-64-v2", 32, ""},
		{"nocona x86-64 generic64", 64, prefetchWrite},
		{"i286 i586 i686 geode pentium4 core2 k8 generic", 64, ""},
	} {
		for name := range strings.FieldsSeq(test.names) {
			for code := range strings.FieldsSeq(hints + sse + prefetchWrite + " 6690 90 f390 89f6 eb00") {
				if want := slices.Contains(strings.Fields(test.lacks), code); lacks(t, name, test.mode, code) != want {
					t.Errorf("%s lacks %s in %d-bit mode: want %v", name, code, test.mode, want)
				}
			}
		}
	}
	if _, err := ParseCPU("z80"); err == nil || !strings.Contains(err.Error(), "i586") {
		t.Errorf("z80: %v, want some names", err)
	}
	if names := slices.Sorted(slices.Values(CPUNames())); len(slices.Compact(names)) != len(CPUNames()) {
		t.Error("a name is listed twice")
	}
}

// listed returns the words that a pattern's group finds in a tool's output.
func listed(t *testing.T, pattern, tool string, args ...string) []string {
	output, _ := exec.Command(testenv.Tool(t, tool), args...).CombinedOutput() // a wrong name is how compilers are asked
	var names []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(output), -1) {
		names = append(names, strings.Fields(strings.ReplaceAll(match[1], ",", " "))...)
	}
	if len(names) < 30 {
		t.Fatalf("%s lists only %q in:\n%s", tool, names, output)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "default" || name == "push" || name == "pop" })
}

func TestTheToolsNamesAreKnown(t *testing.T) {
	t.Setenv("LC_ALL", "C")
	for _, name := range slices.Concat(
		listed(t, `switch are: ([^;\n]*)`, "gcc", "-m32", "-march=?", "-mtune=?", "-E", "-xc", "/dev/null"),
		listed(t, `values are: (.*)`, "clang", "-m32", "-march=none", "-E", "-xc", "/dev/null"),
		listed(t, `(\S+) +- Select the \S+ processor`, "llvm-mc", "-triple=i386", "-mcpu=help"),
		listed(t, `CPU is one of:\s+((?:\w+,\s+)+\w+)`, "as", "--help"),
	) {
		if _, err := ParseCPU(name); err != nil {
			t.Error(err)
		}
	}
}

// What GNU as assembles for a CPU must pass. It refuses some that run as NOPs, but never a 0F 1F that does.
func TestCPUsAgreeWithGNUAs(t *testing.T) {
	for _, name := range listed(t, `(?s)-march=CPU.*?CPU is one of:\s+((?:\w+,\s+)+\w+)`, "as", "--help") {
		cmd := exec.Command("as", "--32", "-march="+name, "-o", t.TempDir()+"/out")
		cmd.Stdin = strings.NewReader("nopl (%eax)\nprefetchnta (%eax)\nprefetchw (%eax)\n")
		output, _ := cmd.CombinedOutput()
		for i, code := range []string{nopl, prefetchNTA, prefetchWrite} {
			refused := strings.Contains(string(output), ":"+"123"[i:i+1]+": ")
			if lacked := lacks(t, name, 32, code); lacked != refused && (lacked || code == nopl) {
				t.Errorf("%s lacks %s: %v, but as says:\n%s", name, code, lacked, output)
			}
		}
	}
}

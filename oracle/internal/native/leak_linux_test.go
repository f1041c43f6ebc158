package native_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/capstone"
	"github.com/nopdiff/nopdiff/oracle/llvm"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

// Under libFuzzer the oracles stay open until the process ends, and LeakSanitizer looks at them then.
// This test runs itself again with that loaded.
func TestOpenOraclesAreNoLeak(t *testing.T) {
	var oracles []oracle.Oracle
	for _, open := range []func(string) (oracle.Oracle, error){capstone.Open, llvm.Open, zydis.Open} {
		o, err := open("")
		if err != nil {
			testenv.Missing(t, err)
		}
		o.Describe(oracle.Mode64, []byte{0x0f, 0x1f, 0x00})
		oracles = append(oracles, o)
	}
	if check, err := purego.Dlsym(purego.RTLD_DEFAULT, "__lsan_do_recoverable_leak_check"); err == nil {
		if leaks, _, _ := purego.SyscallN(check); int32(leaks) != 0 {
			t.Error("LeakSanitizer reports a leak")
		}
		runtime.KeepAlive(oracles)
		return
	}
	path, err := exec.Command(testenv.Tool(t, "cc"), "-print-file-name=liblsan.so").Output()
	library := strings.TrimSpace(string(path))
	if err != nil || !filepath.IsAbs(library) || os.Getenv("LD_PRELOAD") == library {
		testenv.Missing(t, errors.New("the C compiler has no LeakSanitizer that can be loaded"))
	}
	again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "LD_PRELOAD="+library, "NOPDIFF_TEST_ALL=1")
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v: %.2000s", err, output)
	}
}

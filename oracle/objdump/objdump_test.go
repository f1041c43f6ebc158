package objdump

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/program/programtest"
)

func script(t *testing.T, body string) string {
	testenv.Tool(t, "sh")
	path := filepath.Join(t.TempDir(), "objdump")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProgram(t *testing.T) {
	programtest.Run(t, &tool, map[string]string{
		"\x41\x66\x90\x90":     "3 bytes",
		"\x40\x41\x90":         "3 bytes, other",
		"\x41\x66":             "refused",
		"\x0f\x04\x00":         "refused",
		"\xb8\xad\x0b\x00\x00": "5 bytes", // 0xbad is only a number
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00": "2 bytes",
	})
}

func TestOtherProgramsAreRefused(t *testing.T) {
	const gnu = `[ "$1" = --version ] && exec echo 'GNU objdump (GNU Binutils) 2.40'` + "\n"
	for body, want := range map[string]string{
		"echo 'LLVM version 14, compatible with GNU objdump'":   "is not GNU objdump",
		gnu + "echo \"can't use supplied machine\" >&2; exit 1": "can't use supplied machine",
		gnu + `printf '   1:\tnop\n'`:                           "no instruction at 0x0",
	} {
		if _, err := Open(script(t, body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCrashCostsOneAnswer(t *testing.T) {
	o, err := Open(script(t, fmt.Sprintf(`for last; do :; done
[ -f "$last" ] && grep -q BOOM "$last" && kill -KILL $$
exec %q "$@"`, testenv.Tool(t, "objdump"))))
	if err != nil {
		t.Fatal(err)
	}
	nop := oracle.NewInput([]byte{0x90})
	out := make([]oracle.Result, 3)
	err = o.Judge(oracle.Batch{Mode: oracle.Mode64, Inputs: []oracle.Input{nop, oracle.NewInput([]byte("BOOM")), nop}}, out)
	if got := fmt.Sprint(out); err != nil || got != "[1 byte, nop crashed 1 byte, nop]" {
		t.Error(got, err)
	}
}

func FuzzListing(f *testing.F) {
	f.Add([]byte("00000000 <.data>:\n   0:\trex.B\n   1:\txchg ax,ax\n   3:\tnop\n"), []byte{0x41, 0x66, 0x90})
	f.Add([]byte("0:\tlock\n0:\tlock\n"), []byte{0xf0})
	programtest.Fuzz(f, &tool)
}

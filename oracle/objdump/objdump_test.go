package objdump

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func system(t *testing.T) *decoder {
	o, err := Open("")
	if err != nil {
		testenv.Missing(t, err)
	}
	return o.(*decoder)
}

func script(t *testing.T, body string) string {
	testenv.Tool(t, "sh")
	path := filepath.Join(t.TempDir(), "objdump")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestContract(t *testing.T) {
	path := system(t).path
	oracletest.Run(t, func() (oracle.Oracle, error) { return Open(path) })
}

func TestAnswers(t *testing.T) {
	o := system(t)
	for code, want := range map[string]string{
		"\x41\x66\x90\x90":     "3 bytes",
		"\x40\x41\x90":         "3 bytes, other",
		"\x41\x66":             "refused",
		"\x0f\x04\x00":         "refused",
		"\xb8\xad\x0b\x00\x00": "5 bytes", // 0xbad is only a number
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00": "2 bytes",
	} {
		if r, err := oracle.JudgeOne(o, oracle.Mode64, []byte(code)); err != nil || r.String() != want {
			t.Errorf("% x: got %v, %v; want %s", code, r, err, want)
		}
	}
}

// Judge fails if any input does not begin a line.
func TestDecodingRealignsAfterAnyBytes(t *testing.T) {
	o, random := system(t), rand.New(rand.NewPCG(1, 2))
	inputs := make([]oracle.Input, maxSlots+1)
	for i := range inputs {
		for range random.IntN(20) {
			b := byte(random.Uint32())
			if random.IntN(2) == 0 {
				b = "\x66\x67\x48\x9b\x0f\x62\xc4\x8f\x81\x84\xf0\xf3"[b%12]
			}
			inputs[i] = oracle.NewInput(append(inputs[i].Code(), b))
		}
	}
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		if err := o.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, make([]oracle.Result, len(inputs))); err != nil {
			t.Error(mode, err)
		}
	}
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
exec %q "$@"`, system(t).path)))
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
	f.Fuzz(func(t *testing.T, output, code []byte) {
		in := oracle.NewInput(code)
		_ = readListing(output, oracle.Batch{Mode: oracle.Mode64, Inputs: []oracle.Input{in, in}}, func(_, length int, _ []byte) {
			if length < 0 || length > int(in.Len) {
				t.Errorf("length %d of %d bytes", length, in.Len)
			}
		})
	})
}

package emulator

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// TestMain doubles as an emulator with one fault: `plant FROM TO PROGRAM` takes
// the bytes FROM for TO, and runs the rest on the CPU. Without TO it dies on loading them.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "plant" {
		os.Exit(m.Run())
	}
	path := os.Args[4]
	file, _ := os.ReadFile(path)
	from, to := testenv.Hex(os.Args[2]), testenv.Hex(os.Args[3])
	if len(to) == 0 && bytes.Contains(file, from) {
		fmt.Println("cannot translate")
		os.Exit(3)
	}
	file = bytes.ReplaceAll(file, from, append(to, from[len(to):]...))
	if err := writeExecutable(path+"+", file); err != nil {
		panic(err)
	}
	panic(syscall.Exec(path+"+", nil, nil))
}

var modes = []oracle.Mode{oracle.Mode32, oracle.Mode64}

func planted(from, to string) string {
	return fmt.Sprintf("%s plant '%s' '%s'", proc.Quote(os.Args[0]), from, to)
}

func open(t *testing.T, command string, timeout time.Duration, modes ...oracle.Mode) *Emulator {
	t.Helper()
	e, err := Open(t.Context(), "emulator", command, modes, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

func batchOf(mode oracle.Mode, codes ...string) oracle.Batch {
	batch := oracle.Batch{Mode: mode}
	for _, code := range codes {
		batch.Inputs = append(batch.Inputs, oracle.NewInput(testenv.Hex(code)))
	}
	return batch
}

func judge(t *testing.T, o oracle.Oracle, batch oracle.Batch) []oracle.Result {
	t.Helper()
	out := make([]oracle.Result, len(batch.Inputs))
	if err := o.Judge(batch, out); err != nil {
		t.Fatal(err)
	}
	return out
}

// runUnder gives how a program ends under an emulator, and what it prints.
func runUnder(command, path string) (status int, output string) {
	cmd := proc.Shell("ulimit -c 0; " + command + " " + proc.Quote(path) + "; exit $?")
	text, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(text)
}

func runSelfCheck(t *testing.T, command string, batch oracle.Batch) (status int, output string) {
	executable := SelfCheck(batch.Mode, batch.Inputs)
	path := filepath.Join(t.TempDir(), "self-check")
	if err := writeExecutable(path, executable); err != nil {
		t.Fatal(err)
	}
	return runUnder(command, path)
}

func TestProgramsMatchTheirSource(t *testing.T) {
	for mode, abi := range abis {
		path := filepath.Join(t.TempDir(), "program.bin")
		if out, err := exec.Command(testenv.Tool(t, "nasm"), "-f", "bin", fmt.Sprint("-DBITS=", mode), "-o", path, "program.asm").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if image, _ := os.ReadFile(path); !bytes.Equal(image, abi.start) {
			t.Errorf("program%d.bin is stale: run go generate", mode)
		}
	}
}

func TestTheCPUIsAPerfectEmulator(t *testing.T) {
	e, sweep := open(t, "env", time.Minute, modes...), gen.NewSweep(modes, 0, nil)
	for end := error(nil); end == nil; {
		var batch oracle.Batch
		if end = sweep.Fill(t.Context(), &batch); len(batch.Inputs) == 0 {
			continue
		}
		truth := judge(t, model.New(), batch)
		for i, got := range judge(t, e, batch) {
			inst := model.Decode(batch.Inputs[i].Code(), batch.Mode)
			excused := inst.NeedsAPX() || truth[i].Class == oracle.Truncated || truth[i].Effect&(oracle.Varies|oracle.CutsIP) != 0 ||
				truth[i].Status == oracle.Refused && bytes.HasSuffix(batch.Inputs[i].Code(), []byte{0x0f, 0x0b})
			if oracle.Depart(truth[i], got) != oracle.Agrees || got.Status == oracle.Abstained && !excused {
				t.Fatalf("%d-bit % x: got %#v, want %#v", batch.Mode, batch.Inputs[i].Code(), got, truth[i])
			}
		}
		if status, output := runSelfCheck(t, "env", batch); status != 0 || output != "nopdiff: ok\n" {
			t.Fatalf("%d-bit self-check: %d, %.300s", batch.Mode, status, output)
		}
	}
}

func TestOnlyPaddingIsPutInAProgram(t *testing.T) {
	for _, code := range []string{"0f05", "cd80", "8900", "c3", "0f1f44", "", "ebfe", "eb80", "e900000100", "66e90000"} {
		for _, mode := range modes {
			if c := newCandidate(oracle.NewInput(testenv.Hex(code)), mode); c != nil {
				t.Errorf("%d-bit %s is held as % x", mode, code, c.code)
			}
		}
	}
	for code, want := range map[string]string{"900f05": "90", "f00f1f800f050f05": "f00f1f80", "f0ebfe": "f0eb00"} {
		if c := newCandidate(oracle.NewInput(testenv.Hex(code)), 64); !bytes.Equal(c.code, testenv.Hex(want)) {
			t.Errorf("%s is held as % x", code, c.code)
		}
	}
}

// Each fault is seen by nopdiff, by the program that checks itself, and by the finding's assembly.
func TestFaultsAreFoundAndShown(t *testing.T) {
	const valgrind = "valgrind -q --tool=none"
	testenv.Tool(t, "as")
	for _, c := range []struct {
		command string
		mode    oracle.Mode
		code    string
		want    oracle.Departure
		words   string
	}{
		{"qemu-x86_64", 64, "416690", oracle.InventsEffect, "runs and changes R8 and RAX"},
		{"qemu-x86_64", 64, "412e90", oracle.InventsEffect, "runs and changes R8 and RAX"},
		{"qemu-x86_64", 64, "f00f1f00", oracle.Accepts, "runs and changes nothing"},
		{"qemu-i386", 32, "0f18c0", oracle.Refuses, "raises SIGILL"},
		{valgrind, 64, "416690", oracle.InventsEffect, "runs and changes R8 and RAX"},
		{valgrind, 64, "f290", oracle.Refuses, "raises SIGILL"},
		{valgrind, 64, "0f1820", oracle.Refuses, "raises SIGILL"},
		{valgrind, 32, "668d7600", oracle.Refuses, "raises SIGILL"},
		{planted("2e3e0f1f00", "2e3e668b00"), 64, "2e3e0f1f00", oracle.Refuses, "raises SIGSEGV"},
		{planted("2e3e4889f6", "2e3e4089f6"), 64, "2e3e4889f6", oracle.InventsEffect, "runs and changes RSI"},
		{planted("2e3e89f6", "2e3e6690"), 64, "2e3e89f6", oracle.HidesEffect, "runs and changes nothing"},
		{planted("2e3e6690", "2e3e66f8"), 64, "2e3e6690", oracle.InventsEffect, "runs and changes the flags"},
		{planted("2e3e0f1fc0", "2e3e0f1f40"), 64, "2e3e0f1fc0", oracle.Missizes, "runs"},
		{planted("2e3eeb05", "2e3eeb04"), 64, "2e3eeb05", oracle.Missizes, "jumps to +8 from its first byte"},
		{planted("2e3ef090", "2e900f0b"), 64, "2e3ef090", oracle.Misplaces, "raises SIGILL, but reports an address +2"},
		{planted("2e3ef090", "2e900f0b"), 32, "2e3ef090", oracle.Misplaces, "raises SIGILL, but reports an address +2"},
		{planted("2e3e3ef4", "2e3e90f4"), 64, "2e3e3ef4", oracle.Missizes, "runs 3 bytes, and raises SIGSEGV"},
		{planted("2e3ef090", "2e90f4f4"), 64, "2e3ef090", oracle.Accepts, "runs 2 bytes, and raises SIGSEGV"},
		{planted("2e3e6690", "2e900f0b"), 64, "2e3e6690", oracle.Refuses, "raises SIGILL, but reports an address +2"},
		{planted("0f1f840011223344", "31c0b03cffc70f05"), 64, "0f1f840011223344", oracle.Crashes, "ends early, with exit status"},
		{planted("0f1f840011223344", ""), 64, "0f1f840011223344", oracle.Crashes, "ends early, with exit status 3: cannot translate"},
	} {
		t.Run(filepath.Base(strings.Fields(c.command)[0])+"/"+c.code, func(t *testing.T) {
			if !strings.Contains(c.command, "plant") {
				testenv.Tool(t, strings.Fields(c.command)[0])
			}
			e, code := open(t, c.command, time.Minute, c.mode), testenv.Hex(c.code)
			batch := batchOf(c.mode, "90", "6690", c.code, "0f1f00", "eb01")
			truth := judge(t, model.New(), batch)
			got := judge(t, e, batch)
			for i := range got {
				want := map[bool]oracle.Departure{true: c.want}[i == 2]
				if oracle.Depart(truth[i], got[i]) != want || got[i].Status == oracle.Abstained {
					t.Errorf("% x: got %v, want one that %v", batch.Inputs[i].Code(), got[i], want)
				}
			}
			if words := e.Describe(c.mode, code); !strings.HasPrefix(words, c.words) || e.Unblamed != "" {
				t.Errorf("described as %q; unblamed %q", words, e.Unblamed)
			}
			status, output := runSelfCheck(t, c.command, batch)
			if status == 0 || c.want != oracle.Crashes && (!strings.Contains(output, fmt.Sprintf("% x should", code)) || strings.Count(output, "should") != 1) {
				t.Errorf("self-check: %d, %s", status, output)
			}

			demo := e.Demonstrate(c.mode, code, truth[2])
			source := demo.Source
			onCPU, emulated := follow(t, demo)
			promise := map[bool]string{true: "faults", false: fmt.Sprint("exits with ", onCPU)}[onCPU > 128]
			if onCPU == emulated || !strings.Contains(source, promise) {
				t.Errorf("status %d on the CPU and %d emulated:\n%s", onCPU, emulated, source)
			}
		})
	}
}

// follow does as a finding says, and then runs the same program on the CPU.
func follow(t *testing.T, demo *report.Demo) (onCPU, emulated int) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, demo.File), []byte(demo.Source), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := proc.Shell("ulimit -c 0; " + demo.Command)
	cmd.Dir = dir
	output, err := cmd.Output()
	words := strings.Fields(string(output))
	if err == nil {
		emulated, err = strconv.Atoi(words[len(words)-1])
	}
	if err != nil {
		t.Fatalf("%v: %s\n%s", err, output, demo.Source)
	}
	onCPU, _ = runUnder("env", filepath.Join(dir, "t"))
	return onCPU, emulated
}

func TestAHangBlamesOneInstruction(t *testing.T) {
	e := open(t, planted("2e3e6690", "ebfe"), 2*time.Second, 64)
	got := judge(t, e, batchOf(64, "90", "2e3e6690", "6690"))
	if got[0].Length != 1 || got[1].Status != oracle.Crashed || got[2].Length != 2 || e.Describe(64, testenv.Hex("2e3e6690")) != "hangs" {
		t.Error(got)
	}
}

func TestADeathThatNoInstructionCausesIsKept(t *testing.T) {
	e := open(t, `f() { "$1" | head -n 3; }; f`, time.Minute, 64)
	for _, r := range judge(t, e, batchOf(64, "90", "6690", "0f1f00", "2e90", "3e90")) {
		if r.Class != oracle.Nop || e.Unblamed == "" {
			t.Error(r, e.Unblamed)
		}
	}
}

func TestAFailureAfterTheLastCaseBlamesOneInstruction(t *testing.T) {
	e := open(t, `f() { "$1"; ! grep -qaF "$(printf '\56\76\146\220')" "$1"; }; LC_ALL=C f`, time.Minute, 64)
	got := judge(t, e, batchOf(64, "90", "0f1f00", "2e3e6690", "6690"))
	if got[1].Length != 3 || got[2].Status != oracle.Crashed || got[3].Length != 2 || e.Unblamed != "" {
		t.Error(got, e.Unblamed)
	}
}

func TestNoCaseGetsTheLineOfAnother(t *testing.T) {
	batch := batchOf(64, "90", "f090", "0f1f00", "4190", "f4", "6690")
	want := judge(t, open(t, "env", time.Minute, 64), batch)
	for _, edit := range []string{"sed 3d", "sed 3p", "sed '3s/ip=/warning\\n/'", "sort -r"} {
		if got := judge(t, open(t, `f() { "$1" | `+edit+`; }; f`, time.Minute, 64), batch); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", edit, got, want)
		}
	}
}

func TestTheEmulatorMayPrintToo(t *testing.T) {
	e := open(t, `printf 'banner\nno newline'; head -c 9000 /dev/zero >&2; f() { "$1" | sed 's/$/\r/'; }; f`, time.Minute, 32)
	if got := judge(t, e, batchOf(32, "6690"))[0]; got.Length != 2 {
		t.Error(got)
	}
}

func TestWhatCannotRunIsNamed(t *testing.T) {
	e := open(t, testenv.Tool(t, "qemu-i386"), time.Minute, 16, 32, 64)
	if len(e.Unable) != 2 || e.Unable[32] != nil || judge(t, e, batchOf(64, "90"))[0].Status != oracle.Abstained {
		t.Error(e.Unable)
	}
	for command, want := range map[string]string{
		" ": "empty", "true": "exit status 0", "no-such-emulator": "not found", "sleep 9 #": "hangs",
		"echo " + marker + " 0 signal=5 ip=+0 changed=0 #": "after INT3",
		`f() { "$1"; exit 3; }; f`:                         "then ends with exit status 3", `f() { "$1"; kill -SEGV $$; }; f`: "then ends with signal 11",
	} {
		timeout := time.Minute
		if want == "hangs" {
			timeout = 50 * time.Millisecond
		}
		if _, err := Open(context.Background(), "emulator", command, modes[1:], timeout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", command, err)
		}
	}
}

func FuzzParseLine(f *testing.F) {
	f.Add([]byte("x" + marker + " 7 signal=00000005 ip=+ffffffff changed=00010000\r\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		before, _, o := parseLine(line)
		if !bytes.HasPrefix(line, before) || o == nil && len(before) != len(line) {
			t.Fatalf("%q gives %q, %v", line, before, o)
		}
		c := newCandidate(oracle.NewInput([]byte{0x90}), 64)
		if o != nil && (c.describe(*o) == "" || c.result(*o).Status == oracle.Abstained) {
			t.Fatalf("%v has no meaning", o)
		}
	})
}

package registry

import (
	"bufio"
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

	"github.com/nopdiff/nopdiff/internal/panel/registry/isolate"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

// The first bytes on which testdata/faulty.c fails.
const segfaults, aborts, exits, hangs, stallsOnce = 0xd0, 0xd1, 0xd2, 0xd3, 0xd4

func startFaulty(t *testing.T, limits isolate.Limits) oracle.Oracle {
	o, err := isolate.Start([]string{workerFlag, "capstone=" + faulty(t)}, limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { o.Close() })
	return o
}

// children lists a process's children, including those that are dead and not reaped.
func children(pid int) (pids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if _, parent := status(child); parent == pid {
			pids = append(pids, child)
		}
	}
	return pids
}

func status(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, _ = fmt.Sscan(string(stat[strings.LastIndex(string(stat), ")")+1:]), &state, &parent)
	return state, parent
}

func TestIsolatedContract(t *testing.T) {
	mustOpen(t, Options{Names: []string{"zydis"}})
	oracletest.Run(t, func() (oracle.Oracle, error) {
		c, _ := parseChoice("zydis")
		return c.start(true)
	})
}

func TestIsolationChangesNoAnswer(t *testing.T) {
	libraries := []string{"capstone", "zydis", "llvm"}
	direct, isolated := mustOpen(t, Options{Names: libraries}), mustOpen(t, Options{Names: libraries, Isolate: true})
	batch := hintSpace()
	batch.Inputs = slices.Repeat(batch.Inputs[1:], 3) // more than one request holds
	for i, o := range isolated.Oracles {
		got, want := make([]oracle.Result, len(batch.Inputs)), make([]oracle.Result, len(batch.Inputs))
		err1, err2 := o.Judge(batch, got), direct.Oracles[i].Judge(batch, want)
		if err1 != nil || err2 != nil || !slices.Equal(got, want) || o.Info() != direct.Oracles[i].Info() {
			t.Errorf("%v differs: %v, %v", o.Info(), err1, err2)
		}
	}
}

func TestFailureCostsOneAnswer(t *testing.T) {
	t.Setenv("STALL_ONCE", t.TempDir())
	o := startFaulty(t, isolate.Limits{Patience: 400 * time.Millisecond, Crashes: 10, Hangs: 6})
	faults := map[int]byte{0: exits, 1500: segfaults, 1501: aborts, 9000: hangs, 17000: segfaults, 19999: aborts}
	inputs := slices.Repeat([]oracle.Input{oracle.NewInput([]byte{0x90})}, 20000)
	for i, first := range faults {
		inputs[i] = oracle.NewInput([]byte{first, byte(i)})
	}
	inputs[5000] = oracle.NewInput([]byte{stallsOnce}) // as on a stalled machine, which is no fault
	for range 3 {                                      // the limits would be passed if each round paid again
		out := make([]oracle.Result, len(inputs))
		if err := o.Judge(oracle.Batch{Mode: oracle.Mode64, Inputs: inputs}, out); err != nil {
			t.Fatal(err)
		}
		for i, r := range out {
			want := oracle.Result{Status: oracle.Accepted, Length: 1, Class: oracle.Nop}
			if faults[i] != 0 {
				want = oracle.Result{Status: oracle.Crashed}
			}
			if r != want {
				t.Fatalf("input %d: got %v, want %v", i, r, want)
			}
		}
	}
	if crash, nop := o.Describe(oracle.Mode64, []byte{segfaults}), o.Describe(oracle.Mode64, []byte{0x90}); crash != "" || nop != "nop" {
		t.Errorf("described as %q and %q", crash, nop)
	}
	if o.Close(); len(children(os.Getpid())) > 0 {
		t.Error("a child is left after Close")
	}
}

func TestEndlessFailureIsAnError(t *testing.T) {
	for first, want := range map[byte]string{segfaults: "crashed more than 5 times", hangs: "hung more than 2 times"} {
		limits := isolate.Limits{Patience: time.Minute, Crashes: 5, Hangs: 2}
		if first == hangs {
			limits.Patience = 80 * time.Millisecond
		}
		inputs := make([]oracle.Input, 100)
		for i := range inputs {
			inputs[i] = oracle.NewInput([]byte{first, byte(i)})
		}
		out := make([]oracle.Result, len(inputs))
		err := startFaulty(t, limits).Judge(oracle.Batch{Mode: oracle.Mode64, Inputs: inputs}, out)
		if err == nil || !strings.Contains(err.Error(), want) || out[0].Status != oracle.Crashed {
			t.Errorf("got %v and %v, want a crash and %q", out[0], err, want)
		} else if !strings.Contains(err.Error(), fmt.Sprintf("the last input was %02x", first)) {
			t.Errorf("%q names no input", err)
		}
	}
}

func TestLoadFailuresReachTheUser(t *testing.T) {
	for flag, want := range map[string]string{"-DMAJOR=6": "is Capstone 6.0, and only", "-DABORT_ON_LOAD": "died while loading"} {
		_, err := Open(Options{Names: []string{"capstone=" + faulty(t, flag)}, Isolate: true})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if len(children(os.Getpid())) > 0 {
		t.Error("a child is left")
	}
}

func TestKilledWorkerBlamesNoInput(t *testing.T) {
	o := startFaulty(t, isolate.DefaultLimits)
	if _, err := oracle.JudgeOne(o, oracle.Mode64, []byte{segfaults}); err != nil || o.Describe(oracle.Mode64, []byte{0x90}) != "nop" {
		t.Fatal("no new child after a crash", err)
	}
	worker := children(os.Getpid())[0]
	if err := syscall.Kill(worker, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the worker's end", func() bool {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", worker))
		state, _ := status(worker)
		return state == "Z" && len(threads) == 1
	})
	if r, err := oracle.JudgeOne(o, oracle.Mode64, []byte{0x90}); err != nil || r.Status != oracle.Accepted {
		t.Error(r, err)
	}
}

// The test runs itself again as a parent, whose worker crashes and then hangs.
func TestWorkerIsQuietAndEndsWithItsParent(t *testing.T) {
	const variable = "NOPDIFF_TEST_FAULTY"
	if path := os.Getenv(variable); path != "" {
		o, err := isolate.Start([]string{workerFlag, "capstone=" + path}, isolate.Limits{Patience: time.Minute, Crashes: 1})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(o.Describe(oracle.Mode64, []byte{aborts}) + o.Describe(oracle.Mode64, []byte{0x90}))
		o.Describe(oracle.Mode64, []byte{hangs})
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+faulty(t))
	output, _ := parent.StdoutPipe()
	parent.Stderr = parent.Stdout
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "nop\n" {
		t.Fatalf("the parent's output begins %q", line)
	}
	worker := children(parent.Process.Pid)[0]
	if group, _ := syscall.Getpgid(worker); group != worker {
		t.Error("the worker is in its parent's process group, where Ctrl-C would reach it")
	}
	time.Sleep(50 * time.Millisecond) // for it to reach the endless loop; it must end in either case
	_ = parent.Process.Kill()
	_ = parent.Wait()
	testenv.Eventually(t, "the worker's end", func() bool {
		state, _ := status(worker)
		return state == "" || state == "Z"
	})
}

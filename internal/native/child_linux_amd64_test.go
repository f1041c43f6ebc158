package native

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
)

// runFreely goes round the allow-list and the trap flag, to test what stands behind them.
func runFreely(j *judge, code string) error {
	first := &j.child.jobs[0]
	first.stageStep(&j.segments[len(j.segments)-1], unhex(code), &addressable)
	first.flags &^= trapFlag
	_, err := j.child.run(0, 1)
	return err
}

func mustWork(t *testing.T, j *judge) {
	t.Helper()
	if got := judgeAll(t, j, oracle.Mode64, inputsOf("6690"))[0]; got != harmless(2) {
		t.Fatal(got)
	}
}

func procFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

func TestSystemCallKillsTheChild(t *testing.T) {
	j := openJudge(t)
	for name, code := range map[string]string{"getppid": "b06e 0f05 cc", "32-bit getppid": "b040 cd80 cc"} {
		err := runFreely(j, code)
		if err == nil && j.child.jobs[0].end.vector == trial.Protection {
			continue // this kernel has no INT 80
		}
		if err == nil || !strings.Contains(err.Error(), "bad system call") {
			t.Errorf("%s: %v", name, err)
		}
		mustWork(t, j)
	}
}

func TestChildHoldsNothing(t *testing.T) {
	inherited, err := unix.Open(os.DevNull, unix.O_RDONLY, 0) // not closed on exec
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(inherited)
	pid := openJudge(t).child.process.Pid
	if files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)); err != nil || len(files) > 0 {
		t.Error("files:", files, err)
	}
	if environment := procFile(pid, "environ"); environment != "" {
		t.Errorf("an environment of %d bytes", len(environment))
	}
	if maps := procFile(pid, "maps"); !strings.Contains(maps, "r-xs") || strings.Contains(maps, "rwx") {
		t.Error(maps)
	}
}

func TestChildIsReplaced(t *testing.T) {
	j := openJudge(t)
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGSEGV, unix.SIGSTOP} {
		old := j.child
		old.patience = 100 * time.Millisecond
		if err := old.process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if mustWork(t, j); j.child == old || old.state == nil {
			t.Errorf("%v: the old child is still there", signal)
		}
	}
	j.child.patience = 50 * time.Millisecond
	if err := runFreely(j, "ebfe"); err == nil || !strings.Contains(err.Error(), "silent") {
		t.Error("an endless loop:", err)
	}
	mustWork(t, j)
}

func TestChildOutlivesAPauseAndTheOpeningThread(t *testing.T) {
	openJudge(t)
	opened := make(chan oracle.Oracle)
	go func() {
		runtime.LockOSThread() // so the thread ends with the goroutine
		o, _ := Open()
		opened <- o
	}()
	j := (<-opened).(*judge)
	defer j.Close()
	c := j.child
	_ = c.process.Signal(unix.SIGSTOP)
	testenv.Eventually(t, "a stop", func() bool { return strings.Contains(procFile(c.process.Pid, "stat"), ") T") })
	_ = c.process.Signal(unix.SIGCONT)
	if mustWork(t, j); j.child != c {
		t.Error("the child was replaced")
	}
}

func TestCloseEndsTheChild(t *testing.T) {
	j := openJudge(t)
	pid := j.child.process.Pid
	j.Close()
	if _, err := oracle.JudgeOne(j, oracle.Mode64, []byte{0x90}); err == nil || procFile(pid, "stat") != "" {
		t.Error("it works after Close, or the child is left")
	}
}

const roleVariable = "NOPDIFF_TEST_CPU_ROLE"

// again runs the test in a new process, and returns the first line that it prints.
func again(t *testing.T, role string) (*exec.Cmd, string) {
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, _ := bufio.NewReader(output).ReadString('\n')
	return cmd, line
}

func TestChildDiesWithItsParent(t *testing.T) {
	if j := openJudge(t); os.Getenv(roleVariable) != "" {
		fmt.Println(j.child.process.Pid)
		t.Fatal(runFreely(j, "ebfe"))
	}
	parent, line := again(t, "parent")
	var pid int
	if _, err := fmt.Sscan(line, &pid); err != nil {
		t.Fatal(line, err)
	}
	testenv.Eventually(t, "the loop", func() bool { return strings.Contains(procFile(pid, "stat"), ") R") })
	_ = parent.Process.Kill()
	testenv.Eventually(t, "the child's end", func() bool {
		stat := procFile(pid, "stat")
		return stat == "" || strings.Contains(stat, ") Z")
	})
}

// forbid makes a system call fail in this process and its children, as a container's policy does.
func forbid(t *testing.T, call, errno uint32) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: call, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | errno},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	_, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if err != nil || failure != 0 {
		t.Fatal(err, failure)
	}
}

func TestForbiddenCallIsNamed(t *testing.T) {
	var call, errno uint32
	if _, err := fmt.Sscan(os.Getenv(roleVariable), &call, &errno); err == nil {
		forbid(t, call, errno)
		if o, err := Open(); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(judgeAll(t, o, 16, inputsOf("90")), judgeAll(t, o, 64, inputsOf("90")))
		}
		return
	}
	openJudge(t)
	for failure, want := range map[[2]unix.Errno]string{
		{unix.SYS_SECCOMP, unix.EPERM}:      "seccomp: operation not permitted; a security policy",
		{unix.SYS_SECCOMP, unix.EINVAL}:     "gVisor",
		{unix.SYS_SECCOMP, unix.EBUSY}:      "WSL2",
		{unix.SYS_SECCOMP, unix.ENOSYS}:     "Valgrind",
		{unix.SYS_IOCTL, unix.ENOSYS}:       "qemu-user",
		{unix.SYS_CLOSE_RANGE, unix.ENOSYS}: "close_range: function not implemented; the kernel is older",
		{unix.SYS_MEMFD_CREATE, unix.EPERM}: "memfd_create: operation not permitted",
		{unix.SYS_MODIFY_LDT, unix.EPERM}:   "[abstained] [1 byte]",
	} {
		if _, line := again(t, fmt.Sprintf("%d %d", failure[0], failure[1])); !strings.Contains(line, want) {
			t.Errorf("got %q, want %q", line, want)
		}
	}
}

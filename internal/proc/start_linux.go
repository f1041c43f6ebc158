package proc

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A process group does not hold a descendant that calls setsid, and nobody
// kills it if we are killed. So the program runs under a keeper: this
// executable again, which adopts every orphan and kills them all when the
// program ends or our end of a pipe, the lifeline, closes.
const (
	keeperName = "nopdiff-keeper" // its argv[0]
	lifelineFD = 3
	cannotRun  = 126 // as in a shell
)

// The keeper takes over here, so that any executable that starts children can be one.
func init() {
	if len(os.Args) > 2 && os.Args[0] == keeperName {
		syscall.Exit(int(keep(os.Args[1], os.Args[2:])))
	}
}

func start(cmd *exec.Cmd, done <-chan struct{}, childless bool) (kill func(), err error) {
	if childless {
		return startAlone(cmd)
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Args = append([]string{keeperName, cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, err
	}
	return func() {
		ours.Close()
		select {
		case <-done:
		case <-time.After(2 * time.Second):
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // in case the program stopped or killed its keeper
	}, nil
}

// startAlone has the kernel kill the program if we die. The kernel also does that when the thread that
// started it ends, so the caller keeps that thread until it calls kill, from the same goroutine.
func startAlone(cmd *exec.Cmd) (kill func(), err error) {
	runtime.LockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) // It fails only if the program has ended already.
	return func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		runtime.UnlockOSThread()
	}, nil
}

// keep runs a program, and returns its status when it has no descendant left.
func keep(path string, args []string) Status {
	syscall.CloseOnExec(lifelineFD)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the group is still killed
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})    // finding the cause of a crash repeats it many times
	// Scripts send the last three to their whole group.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	program, err := syscall.ForkExec(path, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", path, err)
		return cannotRun
	}
	os.Stdin.Close()
	os.Stdout.Close()

	cut := make(chan struct{})
	go func() {
		_, _ = syscall.Read(lifelineFD, make([]byte, 1))
		close(cut)
	}()
	var status Status
	var graceOver <-chan time.Time
	for killing := false; ; {
		var ws syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &ws, syscall.WNOHANG, nil); {
		case err == syscall.ECHILD:
			return status
		case pid == program:
			status, graceOver = statusOf(ws), time.After(Grace)
			continue
		case pid != 0:
			continue
		}
		if killing && !killChildren() {
			return status
		}
		select {
		case <-signals:
		case <-graceOver:
			killing = true
		case <-cut:
			killing, cut = true, nil
		}
	}
}

// killChildren reports whether there was one to kill. Their own children then become ours.
func killChildren() (killed bool) {
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // "PID (NAME) STATE PPID ..."
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 1 && string(fields[1]) == self && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}

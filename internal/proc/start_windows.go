package proc

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Shell returns the command that has the system's shell run a command line.
func Shell(line string) *exec.Cmd {
	cmd := exec.Command("cmd")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /S /C "` + line + `"`}
	return cmd
}

// start can kill only the descendants of a program that still runs.
func start(cmd *exec.Cmd, done <-chan struct{}, _ bool) (kill func(), err error) {
	return func() {
		select {
		case <-done:
		default:
			_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
			_ = cmd.Process.Kill()
		}
	}, cmd.Start()
}

// Quote makes text one word of a command line.
func Quote(text string) string { return syscall.EscapeArg(text) }

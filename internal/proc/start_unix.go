//go:build unix && !linux

package proc

import (
	"os/exec"
	"syscall"
)

// start gives the program a process group. A descendant that leaves the group is out of reach.
func start(cmd *exec.Cmd, _ <-chan struct{}, _ bool) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}

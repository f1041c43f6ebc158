//go:build unix

package proc

import "os/exec"

// Shell returns the command that has the system's shell run a command line.
func Shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

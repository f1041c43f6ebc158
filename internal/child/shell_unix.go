//go:build unix

package child

import "os/exec"

// Shell returns the command that has the system's shell run a command line.
func Shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

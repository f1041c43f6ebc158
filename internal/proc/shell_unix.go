//go:build unix

package proc

import (
	"os/exec"

	"github.com/kballard/go-shellquote"
)

// Shell returns the command that has the system's shell run a command line.
func Shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

// Quote makes text one word of a command line.
func Quote(text string) string { return shellquote.Join(text) }

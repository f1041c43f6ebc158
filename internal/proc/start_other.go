//go:build !unix && !windows

package proc

import (
	"errors"
	"os/exec"
)

func start(*exec.Cmd, <-chan struct{}) (kill func(), err error) { return nil, errors.ErrUnsupported }

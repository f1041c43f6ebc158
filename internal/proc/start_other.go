//go:build !unix && !windows

package proc

import (
	"errors"
	"os/exec"
)

func start(*exec.Cmd, <-chan struct{}, bool) (kill func(), err error) {
	return nil, errors.ErrUnsupported
}

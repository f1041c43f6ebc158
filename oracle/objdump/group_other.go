//go:build !unix

package objdump

import "syscall"

func ownGroup() *syscall.SysProcAttr { return nil }

//go:build !unix

package program

import "syscall"

func ownGroup() *syscall.SysProcAttr { return nil }

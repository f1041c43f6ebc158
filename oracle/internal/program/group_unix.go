//go:build unix

package program

import "syscall"

// ownGroup keeps the terminal's Ctrl-C from the program, where it would pass for a crash.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

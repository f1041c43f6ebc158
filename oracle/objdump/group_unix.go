//go:build unix

package objdump

import "syscall"

// ownGroup keeps the terminal's Ctrl-C from objdump, where it would pass for a crash.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

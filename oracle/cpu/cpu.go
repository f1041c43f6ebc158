// Package cpu makes the machine's own processor a judge. It executes each
// candidate in 16, 32 or 64-bit mode and reports its length, its fault or
// trap, where it jumps, and whether it changed registers, flags or memory.
//
// Only the padding family runs, and the oracle abstains on all else. It runs in
// a child process that can make no system call, holds no file, and dies with
// its parent. That needs Linux 5.9 or later on amd64.
package cpu

import (
	"github.com/nopdiff/nopdiff/internal/native"
	"github.com/nopdiff/nopdiff/oracle"
)

// Open starts a child process and returns the CPU as an oracle, or says why
// this machine cannot have one. Close ends the child. Any number may be open.
func Open() (oracle.Oracle, error) { return native.Open() }

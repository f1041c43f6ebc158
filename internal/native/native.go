// Package native runs padding on this machine's processor, in a confined child
// process: to judge it, as the oracle of package cpu, and to time it.
package native

//go:generate nasm -f bin -o child.bin child.asm

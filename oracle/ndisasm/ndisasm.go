// Package ndisasm is the oracle "ndisasm": NASM's disassembler, run once for each batch.
//
// Where ndisasm finds no instruction it prints the first byte alone, as data or
// by its name as a prefix. Both are a refusal.
package ndisasm

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/program"
)

var tool = program.Tool{
	Name: "ndisasm", Title: "NASM's ndisasm", Programs: []string{"ndisasm"},
	VersionFlag: "-v", Banner: regexp.MustCompile(`^NDISASM version (\d+(?:\.\d+)+)`),
	Flags: func(mode oracle.Mode) []string { return []string{"-b", fmt.Sprint(mode)} },
	// A line is "00000000  6690   xchg ax,ax". One that continues the bytes begins with a space.
	Split: func(line []byte) (address, text []byte) {
		address, rest, _ := bytes.Cut(line, []byte("  "))
		_, text, _ = bytes.Cut(rest, []byte(" "))
		return address, text
	},
	Refusals: []string{" db "},
}

// Open finds ndisasm at path, or on PATH if path is empty.
func Open(path string) (oracle.Oracle, error) { return tool.Open(path) }

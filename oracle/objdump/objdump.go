// Package objdump is the oracle "objdump": GNU objdump, run once for each batch.
//
// objdump prints some prefixes, such as a REX that is not last, on a line of
// their own. They are joined to the instruction that follows, as a reader would.
package objdump

import (
	"bytes"
	"regexp"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/program"
)

var machines = [3]string{"i8086", "i386", "i386:x86-64"} // by mode/32

var tool = program.Tool{
	Name: "objdump", Title: "GNU objdump", Programs: []string{"objdump", "x86_64-linux-gnu-objdump", "gobjdump"},
	VersionFlag: "--version", Banner: regexp.MustCompile(`^GNU objdump (?:\(.*\) |version )?(\d+(?:\.\d+)+)`),
	Flags: func(mode oracle.Mode) []string {
		return []string{
			"--disassemble-all", "--disassemble-zeroes", "--no-show-raw-insn", "--target=binary",
			"--architecture=" + machines[mode/32], "--disassembler-options=intel", "--",
		}
	},
	Split: func(line []byte) (address, text []byte) {
		if address, text, ok := bytes.Cut(line, []byte(":\t")); ok {
			return address, text
		}
		return nil, nil
	},
	Refusals:      []string{"(bad)", "bad}", ".byte"},
	JoinsPrefixes: true,
}

// Open finds GNU objdump at path, or on PATH if path is empty.
func Open(path string) (oracle.Oracle, error) { return tool.Open(path) }

package registry

import (
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/capstone"
	"github.com/nopdiff/nopdiff/oracle/cpu"
	"github.com/nopdiff/nopdiff/oracle/llvm"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/ndisasm"
	"github.com/nopdiff/nopdiff/oracle/objdump"
	"github.com/nopdiff/nopdiff/oracle/xarch"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

// registry has a line for each oracle, in the order in which reports list them.
var registry = []entry{
	{"model", builtIn, embedded(model.New), ""},
	{"cpu", builtIn, func(string) (oracle.Oracle, error) { return cpu.Open() }, ""},
	{"x86asm", builtIn, embedded(xarch.New), ""},
	{"capstone", library, capstone.Open, "apt-get install libcapstone-dev"},
	{"zydis", library, zydis.Open, "apt-get install libzydis-dev"},
	{"llvm", library, llvm.Open, "apt-get install llvm"},
	{"objdump", program, objdump.Open, "apt-get install binutils"},
	{"ndisasm", program, ndisasm.Open, "apt-get install nasm"},
}

type entry struct {
	name    string
	kind    kind
	open    func(path string) (oracle.Oracle, error)
	install string
}

type kind int

const (
	builtIn kind = iota // part of this program: takes no path
	library             // foreign code, which can be isolated
	program             // a process for each batch: too slow for bulk work unless named
)

func embedded(create func() oracle.Oracle) func(string) (oracle.Oracle, error) {
	return func(string) (oracle.Oracle, error) { return create(), nil }
}

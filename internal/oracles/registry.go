package oracles

import (
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// registry has a line for each oracle, in the order in which reports list them.
var registry = []entry{
	{"model", builtIn, embedded(model.New), ""},
	{"x86asm", builtIn, embedded(xarch.New), ""},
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

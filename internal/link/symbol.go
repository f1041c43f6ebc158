package link

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Product is the kind of file that a link makes.
type Product uint8

// The products.
const (
	Static  Product = iota // a program at a fixed address, with no library
	Dynamic                // a program at a fixed address, with a shared library
	PIE                    // a program at any address
	Shared                 // a shared library
)

// ProductNames holds the name of each Product.
var ProductNames = []string{"static", "dynamic", "pie", "shared"}

func (p Product) String() string { return ProductNames[p] }

func (p Product) movable() bool { return p >= PIE }

// A Symbol is the kind of symbol that a sequence refers to.
type Symbol uint8

// The symbols, the plainest first.
const (
	Local     Symbol = iota
	Hidden           // global, but not exported. As a GOT symbol it is data, and so lies after the code.
	Global           // in a shared library, another module may take its place
	Protected        // exported, but no other module can take its place
	Imported         // defined in another module
	Weak             // defined nowhere, so it is 0 in a program
	Indirect         // an IFUNC: its address is what a function returns at load time

	// An absolute symbol is a number, which does not move with the file. These differ in which immediates can hold them.
	Absolute
	AbsoluteHidden
	AbsoluteUnsigned
	AbsoluteNegative
	AbsoluteWide
)

var symbols = [...]struct {
	name       string
	visibility string
	number     uint64 // of an absolute one
}{
	Local: {name: "local"}, Hidden: {name: "hidden", visibility: "hidden"}, Global: {name: "global"}, Protected: {name: "protected", visibility: "protected"},
	Imported: {name: "imported"}, Weak: {name: "weak"}, Indirect: {name: "ifunc", visibility: "hidden"},
	Absolute:         {"absolute", "", 0x12345678},
	AbsoluteHidden:   {"absolute-hidden", "hidden", 0x1234},
	AbsoluteUnsigned: {"absolute-unsigned", "hidden", 0x89abcdef},
	AbsoluteNegative: {"absolute-negative", "hidden", 0xffffffff89abcdef},
	AbsoluteWide:     {"absolute-wide", "hidden", 0x123456789a},
}

func (s Symbol) String() string { return symbols[s].name }

// IsAbsolute reports whether the symbol is a number.
func (s Symbol) IsAbsolute() bool { return s >= Absolute }

// Symbols lists those that the form can refer to in a product. It is empty if the form cannot be in that product.
func (f *Form) Symbols(product Product) (all []Symbol) {
	for s := range Symbol(len(symbols)) {
		if f.takes(s, product) {
			all = append(all, s)
		}
	}
	return all
}

func (f *Form) takes(s Symbol, product Product) bool {
	switch {
	case f.fixedAddress && product.movable(), s == Imported && product == Static:
		return false
	case f.ownDefinition:
		return s == Local || s == Hidden
	case f.TLS: // a missing variable has no address, but a library's may turn up
		return s <= Imported || s == Weak && product == Shared
	case s == Indirect: // it may stand for its PLT entry, which part of an address would not show
		return f.does.bits == 0
	case s >= AbsoluteNegative:
		return f.Mode == oracle.Mode64
	}
	return true
}

// Name is the name of the sequence's symbol. Each model of TLS has its own, since a linker may rewrite every use of a variable to
// suit one of them. Names differ only in digits, which do not count when two error messages are compared.
func (s *Sequence) Name() string {
	model := slices.Index([]string{"", "gd", "ld", "ie", "desc"}, s.Model())
	return "sym" + strconv.Itoa(100*model+int(s.Symbol))
}

// resolver labels the function of the IFUNC, whose own entry in the symbol table may be that of its PLT entry.
const resolver = "resolver"

// gotFinder labels an instruction whose immediate, after two bytes, is the distance from there to the GOT.
// A program finds the GOT in this way, and a linker's symbol table may give another address.
const gotFinder = "find_got"

var gotFinders = map[oracle.Mode]string{
	oracle.Mode32: ".text; " + gotFinder + ": add $_GLOBAL_OFFSET_TABLE_,%ebx\n",
	oracle.Mode64: ".text; " + gotFinder + ": movabs $_GLOBAL_OFFSET_TABLE_-" + gotFinder + ",%r11\n",
}

func getAddrName(mode oracle.Mode) string {
	if mode == oracle.Mode32 {
		return "___tls_get_addr"
	}
	return "__tls_get_addr"
}

// Definitions returns a line of GNU assembler source for each symbol that the sequence needs, unless it imports that.
func (s *Sequence) Definitions() (own []string) {
	if strings.Contains(s.text, "tls_get_addr") {
		own = append(own, define(getAddrName(s.Mode), Global, false))
	}
	// Any real program has relocated data and calls another module. Without those, gold stops with an internal error on some TLS.
	if s.TLS {
		own = append(own, ".section .init_array,\"aw\"; .quad 0\n")
	}
	if s.Model() == "desc" && s.Mode == oracle.Mode32 {
		own = append(own, ".weak elsewhere; .text; call elsewhere@PLT\n")
	}
	if s.usesGOTAddress() {
		own = append(own, gotFinders[s.Mode])
	}
	if s.Symbol == Imported {
		return own
	}
	return append(own, define(s.Name(), s.Symbol, s.TLS))
}

// Export returns the line of source with which a library defines the sequence's symbol.
func (s *Sequence) Export() string { return define(s.Name(), Global, s.TLS) }

func define(name string, s Symbol, tls bool) string {
	var words []string
	if s == Weak {
		return ".weak " + name + "\n"
	} else if s != Local {
		words = append(words, ".globl "+name)
	}
	if visibility := symbols[s].visibility; visibility != "" {
		words = append(words, "."+visibility+" "+name)
	}
	switch {
	case s.IsAbsolute():
		words = append(words, fmt.Sprintf(".set %s,%#x", name, symbols[s].number))
	case tls: // the size is no multiple of the alignment, so the block must be rounded up
		words = append(words, `.section .tdata,"awT"`, ".p2align 4", ".long 1", name+": .quad 1")
	case s == Hidden:
		words = append(words, ".data", name+": .long 1")
	case s == Indirect:
		words = append(words, ".text", ".type "+name+",@gnu_indirect_function", name+": "+resolver+": ret")
	default:
		words = append(words, ".text", ".type "+name+",@function", name+": ret")
	}
	return strings.Join(words, "; ") + "\n"
}

// usesGOTAddress includes an IFUNC in 32-bit code, whose PLT entry may count from the GOT.
func (s *Sequence) usesGOTAddress() bool {
	return s.does.got != none || s.Mode == oracle.Mode32 && s.Symbol == Indirect
}

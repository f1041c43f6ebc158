package linker

import "github.com/nopdiff/nopdiff/internal/link"

// A driver describes one linker. They all take the command line of GNU ld.
type driver struct {
	name     string
	tool     string   // the program
	install  string   // how to get it
	always   []string // arguments that change how it runs, but not what it writes
	switches []string // each is a variant for --matrix
}

var drivers = []*driver{
	{name: "ld", tool: "ld", install: "apt-get install binutils", switches: []string{
		"--no-relax", "-z call-nop=prefix-addr", "-z call-nop=suffix-nop", "-z call-nop=prefix-0x90", "-z call-nop=prefix-0x2e",
		"-z now", "-z ibtplt", "-Bsymbolic", "--gc-sections", "-z noseparate-code", "-z pack-relative-relocs"}},
	{name: "gold", tool: "ld.gold", install: "apt-get install binutils", switches: []string{
		"--no-relax", "-z now", "-Bsymbolic", "--gc-sections", "-O2"}},
	{name: "lld", tool: "ld.lld", install: "apt-get install lld", always: []string{"--error-limit=0"}, switches: []string{
		"--no-relax", "-z now", "-z force-ibt", "-z retpolineplt", "-Bsymbolic", "--gc-sections", "-z separate-code", "--pack-dyn-relocs=relr", "-z rel"}},
	{name: "mold", tool: "mold", install: "apt-get install mold", always: []string{"--no-fork"}, switches: []string{
		"--no-relax", "-z now", "-Bsymbolic", "--gc-sections", "--pack-dyn-relocs=relr"}},
}

// alignedBranches is the variant in which the switch is the assembler's: the one that keeps jumps off 32-byte boundaries.
const alignedBranches = "aligned-branches"

var productFlags = [...][]string{link.Static: {"-static"}, link.Dynamic: nil, link.PIE: {"-pie"}, link.Shared: {"-shared"}}

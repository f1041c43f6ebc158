package main

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// In each table, entry i has i+1 bytes. They are stated here apart from the reference encoder's.
var (
	intelTable = list("90,6690,0f1f00,0f1f4000,0f1f440000,660f1f440000,0f1f80 00*4,0f1f84 00*5,660f1f84 00*5")
	amdTable   = slices.Concat(intelTable, cross(list("66*2,66*3,66*4,66*5,66*6,66*7"), intelTable[7:8]))
	llvmTable  = slices.Concat(intelTable, cross(list("66 2e,66*2 2e,66*3 2e,66*4 2e,66*5 2e,66*6 2e"), intelTable[7:8]))
	lea32Table = list("90,6690,8d7600,8d742600,2e8d742600,8db6 00*4,8db426 00*4,2e8db426 00*4")
	lea16Table = list("90,6690,8d7400,8db40000")
)

// A style repeats the last entry of its table while that fits, and puts the remainder last.
type style struct {
	name    string
	modes   []oracle.Mode
	table   []string
	sources []corpus.Source
	tool    string // gives the same bytes for whatever it takes
}

var flatModes = allModes[1:]

var styles = []style{
	{"v8", flatModes, amdTable[:11], []corpus.Source{v8IA32}, ""},
	{"single", allModes, intelTable[:1], []corpus.Source{v8IA32}, ""},
	{"subzero", flatModes, intelTable[:8], []corpus.Source{subzero, xedNops}, ""},
	{"intel", flatModes, intelTable, []corpus.Source{goAsm, xedNops}, "go"},
	{"llvm7", flatModes, llvmTable[:7], nil, "llvm-mc/-mcpu=silvermont"},
	{"llvm10", flatModes, llvmTable[:10], nil, "llvm-mc/-mcpu=core2"},
	{"llvm11", flatModes, llvmTable[:11], nil, "llvm-mc/-mcpu=bdver1"},
	{"llvm15", flatModes, llvmTable, nil, "llvm-mc/-mcpu=znver2"},
	{"lea", allModes[:1], lea16Table, nil, "llvm-mc"},
	{"lea", allModes[1:2], lea32Table, []corpus.Source{{Kind: corpus.FromTool, Name: "gas 2.46.1, for each instruction; it puts the remainder first"}}, ""},
}

func (s style) fill(n int) corpus.Hex {
	code := corpus.Hex{}
	for ; n > 0; n -= min(n, len(s.table)) {
		code = append(code, unhex(s.table[min(n, len(s.table))-1])...)
	}
	return code
}

func (b *builder) styles(mode oracle.Mode) {
	for _, s := range styles {
		if !slices.Contains(s.modes, mode) {
			continue
		}
		var requests []layout.Request
		whys := map[layout.Key]string{}
		add := func(why, format string, args ...any) {
			if r := ask(mode, format, args...); whys[r.Key()] == "" {
				requests, whys[r.Key()] = append(requests, r), why
			}
		}
		longest := len(s.table)
		for n := 1; n <= longest; n++ {
			add(fmt.Sprintf("entry %d of the table", n), "nop %d", n)
		}
		for _, n := range []int{longest + 1, 2*longest - 1, 2 * longest, 2*longest + 1, 70} {
			add("the longest entry repeats, and the remainder comes last", "nop %d", n)
		}
		add("alignment uses the same table", "align 16 1")
		add("alignment uses the same table", "align 64 37")
		add("bundle padding uses the same table", "bundle 32 20 15")
		add("padding that spans a bundle boundary is split there", "bundle-end 32 30 7")

		var assembled map[layout.Key]corpus.Hex
		if s.tool != "" {
			assembled = b.assemble(s.tool, requests...)
		}
		for _, r := range requests {
			v := about(corpus.Style, s.name, r, whys[r.Key()], slices.Clone(s.sources)...)
			v.Style, v.Bytes = s.name, s.fill(v.Length)
			if r.Op == layout.BundleEnd {
				first := r.Boundary - int(r.Pos)
				v.Bytes, v.Truth = append(s.fill(first), s.fill(v.Length-first)...), append(v.Truth, subzeroNode)
			}
			if code, ok := assembled[r.Key()]; ok {
				v.Truth = append(v.Truth, b.toolSource(s.tool))
				if !slices.Equal(code, v.Bytes) {
					b.failf("%s: %s gives %s, not %s", v.Name, s.tool, code, v.Bytes)
				}
			}
			b.addHarmless(v)
		}
	}
}

package main

import (
	"slices"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// leastPadding counts up to the first length that does what the documents ask, where the rules use arithmetic.
func leastPadding(r layout.Request) int {
	size, length := uint64(r.Boundary), uint64(r.Length)
	for n := 0; ; n++ {
		at, done := r.Pos+uint64(n), true
		switch r.Op {
		case layout.Nop:
			return r.Length
		case layout.Align, layout.Trap:
			done = at%size == 0
		case layout.Bundle:
			done = length == 0 || at/size == (at+length-1)/size
		case layout.BundleEnd:
			done = (at+length)%size == 0
		case layout.JCC:
			done = at%32+length < 32
		}
		if done {
			return n
		}
	}
}

func (b *builder) requests(mode oracle.Mode) {
	var vectors []corpus.Vector
	var requests []layout.Request
	add := func(group, why string, source corpus.Source, texts string) {
		for _, text := range list(texts) {
			r := ask(mode, "%s", text)
			vectors, requests = append(vectors, about(corpus.Request, group, r, why, source)), append(requests, r)
		}
	}
	add("nothing", "no padding is needed, and none may be added", subzero, "nop 0,align 1 7,align 16 0,align 16 32,trap 32 64")
	add("counter", "a length that overflows a narrow counter, a short jump or a buffer check", v8IA32, "nop 127,nop 128,nop 129,nop 130,nop 255,nop 256,nop 257,nop 4097,nop 32768")
	add("align", "the least and the most padding for a boundary", subzero,
		"align 2 1,align 4 1,align 4 3,align 8 1,align 16 1,align 16 15,align 16 17,align 32 1,align 32 31,align 64 1,align 64 33,align 256 1,align 4096 1,align 4096 4095")
	add("trap", "a function starts on a bundle, after bytes that trap", subzero, "trap 2 1,trap 16 15,trap 32 1,trap 32 31,trap 32 33,trap 64 1")
	add("bundle-fits", "a group may end exactly on a bundle boundary, and an empty one never crosses", subzeroNode,
		"bundle 32 0 32,bundle 32 25 7,bundle 32 31 1,bundle 32 31 0,bundle 32 32 1,bundle 16 12 4,bundle 64 30 7")
	add("bundle-crosses", "a group that would cross a boundary moves to it", subzeroNode,
		"bundle 32 26 7,bundle 32 31 2,bundle 32 1 32,bundle 32 62 5,bundle 16 13 4,bundle 16 1 16,bundle 64 60 7,bundle 64 1 64")
	add("bundle-end", "a group ends on a boundary, and the padding before it may itself span one", subzeroNode,
		"bundle-end 32 0 32,bundle-end 32 27 5,bundle-end 32 0 5,bundle-end 32 26 5,bundle-end 32 28 5,bundle-end 32 30 7,bundle-end 32 31 2,"+
			"bundle-end 32 1 32,bundle-end 32 0 0,bundle-end 32 1 0,bundle-end 16 15 2,bundle-end 64 61 5")
	add("jcc", "unlike a bundle, a jump may not even end on a 32-byte boundary", goAsm, "jcc 0 31,jcc 1 31,jcc 25 6,jcc 26 6,jcc 27 6,jcc 30 2,jcc 31 1,jcc 32 2")
	if mode != oracle.Mode16 {
		add("counter", "a length that overflows a narrow counter, a short jump or a buffer check", v8IA32, "nop 65535,nop 65536")
		add("position", "a position that is negative as a 32-bit integer", subzero,
			"align 16 2147483647,align 16 2147483649,align 64 4294967233,trap 32 2147483649,bundle 32 2147483679 2,bundle-end 32 2147483678 7")
	}
	if mode == oracle.Mode64 {
		add("position", "a position that does not fit in 32 bits", subzero,
			"align 16 4294967295,align 16 4294967297,align 4096 140737488355329,trap 32 4294967297,bundle 32 4294967327 2,bundle-end 32 140737488355358 7")
	}
	for _, tool := range []string{"gas", "llvm-mc"} {
		for r, code := range b.assemble(tool, requests...) {
			v := &vectors[slices.IndexFunc(requests, func(asked layout.Request) bool { return asked.Key() == r })]
			if len(code) != v.Length {
				b.failf("%s: %s gives %d bytes, not %d", v.Name, tool, len(code), v.Length)
			}
			v.Truth = append(v.Truth, b.toolSource(tool))
		}
	}
	b.vectors = append(b.vectors, vectors...)
}

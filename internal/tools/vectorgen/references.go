package main

import (
	"github.com/nopdiff/nopdiff/corpus"
)

// These vectors are about references to labels that are far away, outside the code, in a table or in another section.

// assembledReferences are right, in each mode in which the tool takes them.
var assembledReferences = []assembledLayout{
	{"conditions", "gas", "0 label:0 jo:0 jno:0 jb:0 jae:0 je:0 jne:0 jbe:0 ja:0 js:0 jns:0 jp:0 jnp:0 jl:0 jge:0 jle:0 jg:0", "each condition, in its short form"},
	{"long-conditions", "gas", "0 jo:0 jno:0 jb:0 jae:0 je:0 jne:0 jbe:0 ja:0 js:0 jns:0 jp:0 jnp:0 jl:0 jge:0 jle:0 jg:0 nop:128 label:0", "each condition, in its long form"},
	{"counter", "gas", "0 jcxz:1 label:0 op:fc loop:0 label:1", "LOOP and JCXZ use the mode's own counter, with no prefix"},
	{"pinned", "nasm", "0 label:0 jmp-near:0 jne-near:0 jmp-short:0 jne-short:0", "a pinned jump keeps its form"},
	{"outside", "gas", "4096 extern:1:8192 label:0 jg:1 call:1 label:2 delta:1:2:0", "branches to an address outside the code"},
	{"store", "nasm", "4096 store:0:305419896 align:8 label:0 data:00000000", "an immediate follows the displacement"},
	{"pointers", "nasm", "4096 label:0 jmp:1 align:8 pointer:0 pointer:1 label:1", "a table of addresses after padding"},
	{"deltas", "gas", "0 label:0 delta:1:1:0 delta:2:0:1 delta:4:1:0 delta:8:0:1 jmp:0 label:1", "differences of each width and sign, across a jump"},
	{"leb-grows", "llvm-mc", "0 label:0 uleb:1:0 nop:127 label:1", "the number is 128 if it takes one byte, so it takes two and is 129"},
	{"sleb-sign", "llvm-mc", "0 label:0 nop:64 label:1 sleb:1:0 sleb:0:1", "64 takes two bytes, and -64 one"},
	{"sections", "gas", "0 jne:0 section:1 label:0 op:fc jmp:1 section:0 label:1 op:c3", "cold code follows all the code of section 0"},
}

// writtenReferences have their bytes from the documents. The code "error" is a refusal.
var writtenReferences = []writtenLayout{
	{"wraps", 32, "0 extern:0:4294967040 jmp:0", "e9fbfeffff", "", "a jump goes round the end of the address space"},
	{"wraps", 16, "0 extern:0:65280 call:0", "e8fdfe", "", "a call goes round the end of the segment"},
	{"farthest-back", 64, "4294967296 extern:0:2147483653 call:0", "e800000080", "", "a rel32 reaches 2 GiB back from its end"},
	{"farthest-forward", 64, "0 extern:0:2147483652 jmp:0", "e9ffffff7f", "", "a rel32 reaches one byte short of 2 GiB forward"},
	{"through-register", 64, "0 extern:0:4294967296 jmp:0", "49b9 0000000001000000 41ffe1", "", "a far jump may go through any register"},
	{"call-through-register", 64, "0 extern:0:4294967296 call:0", "48b8 0000000001000000 ffd0", "", "so may a far call"},
	{"through-low-register", 64, "4294967296 extern:0:4096 jmp:0", "b900100000 ffe1", "", "a MOV of 32 bits clears the top half"},
	{"through-pointer", 64, "0 extern:0:4294967296 jmp:0", "ff2500000000 0000000001000000", "", "a far jump may go through a pointer that follows it"},
	{"call-through-pointer", 64, "0 extern:0:4294967296 call:0", "ff1502000000 eb08 0000000001000000", "", "a far call returns to a jump over its pointer"},
	{"far-condition", 64, "0 extern:0:4294967296 jg:0", "7e0e ff2500000000 0000000001000000", "", "the opposite condition skips a far jump"},
	{"far-loop", 32, "0 loop:0 nop:128 label:0", "e202 eb05 e980000000 90*128", "", "LOOP goes to a long jump, which the way out skips"},
	{"low-address", 64, "4096 addr:0 label:0", "b805100000", "", "a MOV of 32 bits gives a low address"},
	{"far-address", 64, "0 extern:0:4294967296 addr:0", "48b8 0000000001000000", "", "a MOV of 64 bits gives any address"},
	{"padded-leb", 64, "0 label:0 uleb:1:0 label:1", "8580808000", "", "LEB128 may be longer than it need be"},
	{"unsigned-delta", 64, "0 extern:1:200 label:0 delta:1:1:0", "c8", "", "200 fits in a byte without a sign"},
	{"section-gap", 64, "0 op:c3 section:1 align:8 op:c3", "c3 cc*7 c3", "", "traps may fill the gap before a section"},

	{"refused-short", 64, "0 jmp-short:0 nop:128 label:0", "error", "", "a short jump cannot reach 128 bytes forward"},
	{"refused-loop", 32, "0 label:0 nop:127 loop:0", "error", "", "LOOP has only a short form"},
	{"refused-call", 64, "4294967296 extern:0:2147483652 call:0", "error", "", "the target is just over 2 GiB behind the end of the call"},
	{"refused-store", 64, "0 extern:0:4294967296 store:0:1", "error", "", "no displacement reaches the address"},
	{"refused-delta", 64, "0 label:0 nop:300 label:1 delta:1:1:0", "error", "", "300 does not fit in a byte"},
	{"refused-unsigned-delta", 64, "0 extern:1:200 label:0 delta:1:1:0", "error", "", "200 fits in a byte only without a sign, so a refusal is right too"},

	{"refuses-to-wrap", 32, "0 extern:0:4294967040 jmp:0", "error", "target-error", "the target is 261 bytes back, round the end of the address space"},
	{"refuses-in-reach", 64, "0 jmp-short:0 nop:127 label:0", "error", "target-error", "a short jump reaches 127 bytes forward"},
	{"past-2-gib", 64, "4294967296 extern:0:2147483652 call:0", "e8ffffff7f", "branch-target", "the range was measured from the start of the call, so it goes 2 GiB forward"},
	{"short-overflows", 64, "0 jmp-short:0 nop:128 label:0", "eb80 90*128", "branch-target", "the jump must be refused, and goes back instead"},
	{"sign-extended", 64, "4294967296 extern:0:2147483648 jmp:0", "48c7c000000080 ffe0", "branch-target", "this MOV extends the sign of the address"},
	{"store-before-immediate", 64, "0 store:0:1 label:0", "c70504000000 01000000", "branch-target", "the displacement counts from its own end, and not from the end of the immediate"},
	{"pointer-without-base", 32, "4096 pointer:0 label:0", "04000000", "branch-target", "the pointer is an offset into the buffer"},
	{"delta-overflows", 64, "0 label:0 nop:300 label:1 delta:1:1:0", "90*300 2c", "branch-target", "300 must be refused, and is stored as 44"},
	{"sleb-without-sign", 64, "0 label:0 nop:64 label:1 sleb:1:0", "90*64 40", "branch-target", "40 is -64"},
	{"near-shrinks", 64, "0 jmp-near:0 label:0", "eb00", "item-order", "a jump that is pinned as near must stay near, since it may be patched"},
	{"other-condition", 64, "0 jg:0 label:0", "7700", "item-order", "JA is not JG"},
	{"other-counter", 32, "0 jcxz:0 label:0", "67e300", "prefix-padding", "with 67 it tests CX, and not ECX"},
	{"exchange-as-nop", 64, "0 op:87c0", "90", "item-order", "XCHG EAX, EAX clears the top half of RAX, and 90 does not"},
	{"sections-in-source-order", 64, "0 section:1 op:fc section:0 op:c3", "fc c3", "item-order", "section 0 comes first"},
}

// setReply gives a vector the bytes or the refusal that a table has.
func setReply(v *corpus.Vector, code string) {
	if code == corpus.Refusal {
		v.Answer = corpus.Refusal
	} else {
		v.Bytes = unhex(code)
	}
}

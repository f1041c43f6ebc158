package scan

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestFaultsAndTheirLookalikes(t *testing.T) {
	traps := func(n int) string { return strings.Repeat("cc", n) }
	zeros := func(n int) string { return strings.Repeat("00", n) }
	in16, in32 := Options{Mode: 16}, Options{Mode: 32}
	const loop = " ffc0 75fc c3"
	for _, test := range []struct {
		name       string
		options    Options
		code, want string
	}{
		{"zeros in a block that is reached indirectly", Options{}, "ffe7 4889f8 00000000 4801f0 c3", "zero-fill@5"},
		{"LOCK there", Options{}, "ffe7 4889f8 90f090 4801f0 c3", "valid-encoding@6"},
		{"a LEA there, before known code", Options{}, "7407 ffe7 31c0 8d7600 c3", "no-effect@6"},
		{"a case that a table leads to", Options{}, "488d1509000000 486304ba 4801d0 ffe0 08000000 0f000000 8807 000000 ffc0 c3", "zero-fill@26"},
		{"a table of addresses", Options{Base: 4096}, "ff24fd08100000 90 1810000000000000 1e10000000000000 8807 00000000 c3", "zero-fill@4122"},
		{"such a table at an unknown address", Options{}, "7316 4c8d2507000000 43ff24cc 0f1f00 428b0f322c7f0000 cc 4c8b45f0 c3", ""},
		{"a table that a sweep takes for code", Options{}, "7316 4c8d2507000000 43ff24cc 0f1f00 25f70e322c7f0000 cc 4c8b45f0 c3", ""},
		{"a constant between functions", Options{}, "f20f100504000000 c3 909090 31c0000000000000 4889f8 c3", ""},
		{"a constant after a call that never returns", Options{}, "31c0 ffd0" + zeros(10) + "f03f", ""},
		{"zeros after such a call, and the next function", Options{}, "31c0 ffd0" + zeros(12) + "4889f8 c3", "(zero-gap@4)"},
		{"a table after a function", Options{}, "31c0 c3 90 50000000 58000000 b8000000 c3000000", ""},

		{"a stale jump", Options{}, "85c0 7405 0f1f4000 b801000000 c3", "branch-target@2"},
		{"a stale jump backwards", Options{}, "31c0 6690 48ffc0 75fc c3", "branch-target@7"},
		{"a stale jump that falls short", Options{}, "7404 b801010101 90 c3", "branch-target@0"},
		{"into code after a call", Options{}, "7406 ffd0 0f1f00 4889f8 c3", "branch-target@0"},
		{"into the body of a rotated loop", Options{}, "eb03 6690 48ffc0 39c8 75f9 c3", "branch-target@0"},
		{"the same before a table", Options{}, "eb03 6690 48ffc0 39c8 75f9 c3 05000000 ffffffff", "branch-target@0"},
		{"where nothing else leads", Options{}, "eb07 660f1f440000 4889f8 c3", "branch-target@0"},
		{"into a NOP that nothing else reaches", Options{}, "7406 c3 660f1f440000 31c0 c3", "jump-into-nop@0"},
		{"a call into one", Options{}, "e803000000 c3 0f1f440000 31c0 c3", "jump-into-nop@0"},
		{"a stale call", in32, "e804000000 c3 6690 8b442404 c3", "branch-target@0"},
		{"with no padding to blame", Options{}, "7401 4889f8 c3", "(branch-target@0)"},
		{"over padding and LOCK", Options{}, "7404 0f1f00 f00fb10f c3", ""},
		{"over a constant", Options{}, "31c0 eb04 6690 05 01 4889f8 c3", "(not-understood@6)"},
		{"a call that the loader completes", in32, "6690 e8fcffffff c3", ""},

		{"a jump into trap fill", Options{}, "85c0 7402 c3" + traps(11) + "31c0 c3", "trap-fill@6"},
		{"to its first byte", Options{}, "85c0 7401 c3" + traps(11) + "31c0 c3", "trap-fill@5"},
		{"to its last", Options{}, "85c0 740b c3" + traps(11) + "31c0 c3", "trap-fill@15"},
		{"over it", Options{}, "85c0 740c c3" + traps(11) + "31c0 c3", ""},
		{"falling into it", Options{}, "31c0" + traps(14) + loop, "trap-fill@2"},
		{"into HLT", Options{}, "31c0 f4f4f4f4f4f4" + loop, "trap-fill@2"},
		{"through NOPs", Options{}, "31c0 6690" + traps(12) + loop, "trap-fill@4"},
		{"in code before a table", Options{}, "31c0" + traps(6) + loop + "05000000 ffffffff", "trap-fill@2"},
		{"a breakpoint", Options{}, "31c0 cc" + loop, ""},
		{"two", Options{}, "31c0 cccc" + loop, ""},
		{"a jump to one", Options{}, "85c0 7401 c3 cc 31c0 c3", ""},
		{"a row of them", Options{}, "7301 cc 7403 c3 cccccccccc 31c0 c3", ""},
		{"an assertion", Options{}, "4839c8 85c0 7409" + traps(9) + "c3", ""},
		{"one INT3 that aligns a loop", Options{Base: 13}, "31c0 cc" + loop, "trap-fill@15"},
		{"one before the NOP that does", Options{Base: 11}, "31c0 cc 6690" + loop, ""},
		{"one that is jumped over", Options{Base: 13}, "7401 cc" + loop, ""},
		{"one in code with breakpoints", Options{Base: 10}, "31c0 cc 31c0 cc" + loop, ""},
		{"UD2 up to a loop", Options{}, "31c0" + strings.Repeat("0f0b", 7) + loop, "trap-fill@2"},
		{"with an odd byte", Options{}, "4889f8 0f0b0f0b 90" + loop, "trap-fill@3"},
		{"up to a loop that a jump enters", Options{}, "7408 31c0 0f0b0f0b" + loop, ""},
		{"a UD2 that may end its function", Options{Base: 12}, "31c0 0f0b" + loop, ""},
		{"INT3 after a call that may end its function", Options{}, "ffd0" + traps(14) + loop, ""},
		{"fill after a call", Options{}, "ffd0" + traps(14) + "31c0 c3", ""},
		{"fill after an impossible end", Options{}, "31c0" + traps(14) + "554889e5 5d c3", ""},

		{"an exchange before NOPs", Options{}, "31c0 4190 0f1f840000000000 0f1f4000" + loop, "no-effect@2"},
		{"after them", Options{}, "31c0 0f1f4000 4990" + loop, "no-effect@6"},
		{"a MOV amid them", Options{}, "31c0 0f1f4000 89c9 0f1f840000000000" + loop, ""},
		{"a MOV amid them, off any boundary", Options{}, "31c0 0f1f00 89c9 660f1f840000000000" + loop, "no-effect@5"},
		{"a MOV after one, up to a loop", Options{}, "31c0 0f1f4000 89f6" + loop, "no-effect@6"},
		{"two MOVs", Options{}, "31c0 31d2 89f6 89f6" + loop, "no-effect@6"},
		{"a lone MOV", Options{Base: 12}, "31c0 89f6" + loop, ""},
		{"one that cuts the loop's pointer", Options{Base: 12}, "31c0 89f6 0306 4883c604 ffcf 75f6 c3", "no-effect@14"},
		{"one that extends its index", Options{Base: 12}, "31c0 89f6 0304b7 ffce 75f9 c3", ""},
		{"exchanges alone", Options{}, "31c0 4190 4190 4190" + loop, "no-effect@2"},
		{"a real exchange", Options{}, "31c0 4190 4990" + loop, ""},
		{"a real one at an aligned label", Options{}, "31c0 660f1f440000 4190 75fc c3", ""},

		{"16 bytes with prefixes", Options{}, strings.Repeat("2e", 11) + "b801000000 87c0 c3", "no-effect@16 prefix-padding@0"},
		{"15", Options{}, strings.Repeat("2e", 10) + "b801000000 c3", ""},
		{"prefixes after REX", Options{}, "48 2e2e 89d8 c3", "prefix-padding@0"},
		{"66 after REX.W", Options{}, "48 66 89d8 c3", "prefix-padding@0"},
		{"before it", Options{}, "2e2e 48 89d8 c3", ""},
		{"on a NOP", Options{}, "48 2e2e 0f1f00 c3", ""},
		{"66 before VEX", Options{}, "66 c5f877 c3", "prefix-padding@0"},
		{"REX before EVEX", Options{}, "40 62f17c4828c1 c3", "prefix-padding@0"},
		{"CS before VEX", in32, "2e c5f877 c3", ""},
		{"text, which has REX before prefixes", Options{}, "c3 412e66696c65 c3", ""},

		{"a 32-bit NOP of 5 bytes in 16-bit code", in16, "31ff 0f1f440000 6689f8 c3", "zero-fill@6"},
		{"a 32-bit filler", in16, "31ff 8d742600 6689f8 c3", "zero-fill@5"},
		{"a 16-bit NOP", in16, "31ff 0f1f4400 6689f8 c3", ""},

		{"zeros between functions", Options{}, "31c0 c3" + zeros(13) + "31c0 c3", "(zero-gap@3)"},
		{"the rest of a NOP after an entry jump", Options{}, "e900010000 000000 4889f8 c3", "(stray-bytes@5)"},
		{"after a short one", Options{}, "f30f1efa eb03 440000 4889f8 c3", "(not-understood@6) (stray-bytes@6)"},
		{"a whole NOP after one", Options{}, "eb03 0f1f00 4889f8 c3", ""},
		{"running into what is no code", Options{}, "31c0 0606 c3", "(not-understood@2)"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := scanCode(t, test.options, testenv.Hex(test.code))
			checkSums(t, r)
			if summary(r) != test.want {
				t.Errorf("%s: got %q, want %q", test.code, summary(r), test.want)
			}
		})
	}
}

// linked assembles and links a program, and gives the rule and symbol of each finding and note.
func linked(t *testing.T, source string, flags ...string) string {
	dir := t.TempDir()
	in, out := filepath.Join(dir, "a.s"), filepath.Join(dir, "a")
	const macros = `
	.macro function name; .p2align 4; .type \name, @function; \name:
	.endm
	.macro end name; .size \name, .-\name
	.endm
	.globl _start; _start: ud2
`
	if err := os.WriteFile(in, []byte(macros+source+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	execute(t, "gcc", append(flags, "-nostdlib", "-Wl,--discard-locals", in, "-o", out)...)
	r := scanFiles(t, Options{}, out)
	var got []string
	for _, f := range append(r.Findings, r.Notes...) {
		got = append(got, fmt.Sprintf("%s in %s x%d", f.Rule, f.Place.Symbol, f.Count))
	}
	return strings.Join(append(got, r.Errors...), ", ")
}

// The case is too odd to be believed unless the table is read.
func TestJumpTables(t *testing.T) {
	for _, test := range []struct{ flags, dispatch, entries string }{
		{"-pie", "lea table(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax", ".long .L1-table, .L2-table"},
		{"-no-pie", "jmp *table(,%rdi,8)", ".quad .L1, .L2"},
		{"-no-pie -m32", "jmp *table(,%edi,4)", ".long .L1, .L2"},
		{"-pie -m32", "add $_GLOBAL_OFFSET_TABLE_, %ebx; add table@GOTOFF(%ebx,%edi,4), %ebx; jmp *%ebx", ".long .L1@GOTOFF, .L2@GOTOFF"},
	} {
		source := "function f; " + test.dispatch + "; .L1: in (%dx), %al; .zero 3; .L2: ret; end f; .section .rodata; table: "
		if got := linked(t, source+test.entries, strings.Fields(test.flags)...); got != "zero-fill in f x1" {
			t.Errorf("%s: got %q", test.flags, got)
		}
		if got := linked(t, source+".long 0, 0", strings.Fields(test.flags)...); got != "not-understood in f x1" {
			t.Errorf("%s, without the table: got %q", test.flags, got)
		}
	}
}

func TestTrapFillInPrograms(t *testing.T) {
	const callees = `
	function works; ret; end works
	function dies; ud2; end dies
	function others; call works; mov %eax, %edi; call dies; end others
`
	const fill = "; .p2align 4, 0xcc; "
	for source, want := range map[string]string{
		"function f; call works" + fill + "1: dec %eax; jnz 1b; ret; end f":                        "trap-fill in f x1",
		"function once; ret; end once; function f; call once" + fill + "ret; end f":                "trap-fill in f x1",
		"function f; call *%rdi" + fill + "1: dec %eax; jnz 1b; ret; end f":                        "trap-fill in f x1",
		"function f; jz 1f; call *%rdi" + fill + "1: dec %eax; jnz 1b; ret; end f":                 "",
		"function f; jz 2f; call *%rdi" + fill + "1: dec %eax; jnz 1b; ret; 2: jmp *%rsi; end f":   "",
		"function f; .nops 12; xor %eax, %eax; ud2; 1: dec %eax; jnz 1b; ret; end f":               "trap-fill in f x1",
		"function f; .nops 12; call *%rdi; ud2; 1: dec %eax; jnz 1b; ret; end f":                   "",
		"function f; jz 1f; call dies" + fill + "1: ret; end f":                                    "",
		"function f; jz 1f; ret; 1: end f" + fill + "function g; ret; end g":                       "",
		"function f; xor %eax, %eax; end f" + fill + "function g; ret; end g":                      "",
		"function f; jmp g-4; end f" + fill + "function g; ret; end g":                             "trap-fill in  x1",
		`.section .init, "ax"; function _init; sub $8, %rsp` + fill + "push %rbx; pop %rbx; ret":   "trap-fill in _init x1",
		`.section .init, "ax"; function _init; push %rax; call *%rax` + fill + "pop %rax; ret":     "trap-fill in _init x1",
		`.section .init, "ax"; function _init; push %rax; call *%rax; .p2align 4; pop %rax; ret; `: "",
	} {
		if got := linked(t, callees+source); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

// Only the jump leads past the padding, so the sweep could be misreading a constant.
func TestStaleJumpPastAlignment(t *testing.T) {
	for source, want := range map[string]string{
		"jz 1f+1; ret; .p2align 4; 1: call f; ret":                "branch-target in f x1",
		"jz 1f+3; ret; .p2align 4; 1: test %eax, %eax; jz f; ret": "branch-target in f x1",
		"jz 1f; ret; .p2align 4; .long 0x3d; 1: nop; ret":         "not-understood in f x1",
	} {
		if got := linked(t, "function f; "+source+"; end f"); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

// A dump of a program's code and data has tables, text and constants of every kind.
func TestDumpWithData(t *testing.T) {
	for _, program := range []string{"gzip", "dash", "sed"} {
		dump := filepath.Join(t.TempDir(), "dump")
		execute(t, "objcopy", "-O", "binary", "-j", ".init", "-j", ".plt*", "-j", ".text", "-j", ".fini", "-j", ".rodata", "-j", ".eh_frame*", testenv.Tool(t, program), dump)
		if r := scanFiles(t, Options{Raw: true}, dump); len(r.Findings) > 0 || r.Files[0].Examined < r.Files[0].Code/2 {
			t.Errorf("%s: %s, %+v", program, summary(r), r.Files)
		}
	}
}

// Each of these reads as whole instructions, which then break a rule.
func TestDataThatDecodesIsNoFinding(t *testing.T) {
	code := strings.Repeat("4889f8", 16)
	for _, test := range []struct{ end, data, fill, want string }{
		{strings.Repeat("90", 11) + "c3", "889f60621435fcfed314b55f7126669e", "90909090", "(branch-target@72)"},
		{"909090 c3", "18420e10420e08490b4e0a0e28410e20", strings.Repeat("cc", 12), "(trap-fill@69)"},
		{"909090909090 ffd0", "5c02565555550000 c32a565555550000 2cd6555555550000", "", "(zero-fill@62)"},
		{"9090 ffd0", "54b0f9afc523402491be9b24192954505c40a2e57a2a30bef73cbdb31926af96", strings.Repeat("00", 12), "(zero-fill@84)"},
	} {
		dump := testenv.Hex(code + test.end + test.data + test.fill + code + "c3")
		if r := scanCode(t, Options{}, dump); len(r.Findings) > 0 || !strings.Contains(summary(r), test.want) {
			t.Errorf("%s: got %q, want only notes, with %s", test.data, summary(r), test.want)
		}
	}
	if got := summary(scanCode(t, Options{}, testenv.Hex(code+"ffd0 4889c7 4889de 0000"+code+"c3"))); got != "zero-fill@56" {
		t.Errorf("amid usual code: got %q", got)
	}
}

func TestDumpThatStartsWithData(t *testing.T) {
	note, body := "04000000 10000000 05000000 474e5500 028000c0 04000000 01000000 00000000 ", strings.Repeat("31c0", 100)+"c3"
	for code, want := range map[string]string{note + body: "", "31c0 0000 " + body: "zero-fill@2"} {
		if got := summary(scanCode(t, Options{}, testenv.Hex(code))); strings.TrimSpace(regexp.MustCompile(`\(.*?\)`).ReplaceAllString(got, "")) != want {
			t.Errorf("%.24s: got %q, want %q", code, got, want)
		}
	}
}

func TestMinExamined(t *testing.T) {
	code := append([]byte("\x31\xc0\xc3"), bytes.Repeat([]byte{0xff}, 7)...)
	for least, want := range map[float64]string{0: "", 30: "", 30.1: "min-examined@0"} {
		if got := summary(scanCode(t, Options{MinExamined: least}, code)); got != want {
			t.Errorf("at least %g%%: got %q, want %q", least, got, want)
		}
	}
}

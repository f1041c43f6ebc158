package assembler

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

func TestEachDriverSpellsEachKindOrLacksIt(t *testing.T) {
	kinds := slices.Concat(layout.Kinds, []*layout.Kind{layout.BundlePadding, layout.BundleEndPadding, layout.JCCPadding})
	for _, d := range drivers {
		for _, mode := range d.modes {
			lines := d.syntax.lines(mode)
			for _, kind := range kinds {
				_, spelled := lines[kind]
				isBytes := kind == layout.OpItem || kind == layout.DataItem // which every tool can be given as data
				if !spelled && !isBytes && !slices.Contains(d.lacks, kind) {
					t.Errorf("%s has no line for %s in %d-bit mode, and does not say that it lacks it", d.name, kind, mode)
				}
			}
		}
	}
}

func TestEachItemGivesItsBytes(t *testing.T) {
	const gnu, intel = "gas llvm-mc ", "nasm yasm fasm "
	tooLarge := "64 0 label:0 data:" + strings.Repeat("00", 300) + " label:1 delta:1:1:0"
	cases := []struct{ tools, request, want string }{
		{gnu + intel + "tcc go", "64 0 label:0 jo:0 jno:0 jb:0 jae:0 je:0 jne:0 jbe:0 ja:0 js:0 jns:0 jp:0 jnp:0 jl:0 jge:0 jle:0 jg:0",
			"70fe71fc72fa73f874f675f476f277f078ee79ec7aea7be87ce67de47ee27fe0"},
		{gnu + intel + "go", "64 0 label:0 loop:0 jcxz:0", "e2fee3fc"},
		{gnu + intel + "tcc", "32 0 label:0 loop:0 jcxz:0", "e2fee3fc"},
		{gnu + intel, "16 0 label:0 loop:0 jcxz:0", "e2fee3fc"},
		{intel, "64 0 label:0 jmp-short:0 jne-short:0", "ebfe75fc"},
		{gnu + intel, "64 0 jmp-near:0 label:0 jne-near:0", "e9000000000f85faffffff"},
		{"gas " + intel, "16 0 jmp-near:0 label:0", "e90000"},
		{gnu + intel + "tcc", "64 4096 extern:1:8192 label:0 jg:1", "0f8ffa0f0000"},
		{gnu + intel + "tcc", "32 0 extern:0:4294967040 jmp:0", "e9fbfeffff"},
		{gnu + intel + "tcc", "64 0 label:0 store:0:305419896", "c705f6ffffff78563412"},
		{gnu + intel, "32 3 label:0 store:0:1 addr:1 pointer:0 extern:1:4294967295", "c7050300000001000000b8ffffffff03000000"},
		{gnu + intel, "16 0 op:fc label:0 store:0:1 addr:0 pointer:0", "fc66c706010001000000b801000100"},
		{gnu + intel, "64 18446744071562067968 label:0 pointer:0", "00000080ffffffff"},
		{gnu + intel + "tcc", "64 0 label:0 op:fc label:1 delta:1:1:0 delta:2:0:1 delta:4:1:0", "fc01ffff01000000"},
		{"llvm-mc " + intel, "32 16 extern:1:4294967295 label:0 delta:8:1:0", "efffffff00000000"},
		{"gas", "32 16 extern:1:4294967295 label:0 delta:8:1:0", "skip"},
		{gnu, "64 0 label:0 uleb:1:0 label:1 sleb:0:1", "017f"},
		{gnu + "nasm yasm", "64 0 section:2 op:fc section:1 op:f8", "f8fc"},
		{gnu + "nasm yasm", "32 4096 jmp-near:0 section:2 label:0 pointer:0 section:1 op:f8 section:0 op:fc", "e902000000fcf807100000"},

		{gnu + intel + "tcc", "64 0 label:0 data:" + strings.Repeat("00", 127) + " loop:0", "error"},
		{"gas fasm", "64 2147483648 extern:0:4 call:0", "error"},
		{"llvm-mc fasm", tooLarge, "error"},
		{"gas nasm yasm", tooLarge, "skip"},
	}
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests []layout.Request
			var wants []string
			for _, c := range cases {
				if slices.Contains(strings.Fields(c.tools), name) {
					requests = append(requests, parse(t, c.request))
					wants = append(wants, c.want)
				}
			}
			for i, reply := range ask(t, open(t, name, Options{})[0], requests...) {
				if got, _, _ := strings.Cut(string(layout.AppendReply(nil, reply)), " "); got != wants[i] {
					t.Errorf("%.100s: got %s %s, want %s", requests[i], got, reply.Text, wants[i])
				}
			}
		})
	}
}

func TestRefusedLayoutsShareAFileWithThoseThatFit(t *testing.T) {
	runs := t.TempDir() + "/runs"
	s := twistedGas(t, `printf x >> `+runs+`; [ $(wc -c < `+runs+`) -le 2 ] || exit 1`, 0)
	var requests []layout.Request
	for n := 120; n < 140; n++ { // each would reach if its JMP stayed short
		requests = append(requests, parse(t, "64 0 loop:0 jmp:0 data:"+hex.EncodeToString(make([]byte, n))+" label:0"))
	}
	for i, reply := range ask(t, s, requests...) {
		if reaches := 2+120+i <= 127; reaches != (reply.Status == layout.Bytes) || !reaches && !strings.Contains(reply.Text, "refuses loop") {
			t.Errorf("%d bytes: got %+v", 120+i, reply)
		}
	}
}

func TestAnInternalErrorIsNoRefusal(t *testing.T) {
	s := twistedGas(t, `grep -qs ^loop "$in" && { echo "$in:9: Internal error in md_apply_fix" >&2; exit 1; }`, 0)
	if got := ask(t, s, parse(t, "64 0 extern:0:4096 loop:0"))[0]; got.Status != layout.Crash {
		t.Errorf("got %+v", got)
	}
}

func TestASwitchThatPadsSetsThePolicy(t *testing.T) {
	for _, c := range []struct {
		name, flags string
		want        bool
	}{
		{"gas", "", false}, {"gas", "-O2 -I branches", false}, {"gas", gasJCC, true}, {"gas/" + gasJCC, "", true},
		{"gas", "-malign-branch-boundary=16", true}, {"llvm-mc", "-" + llvmJCC, true}, {"llvm-mc", llvmEveryBranch + "64", true},
		{"llvm-mc", "-x86-pad-for-align" + llvmMaxPrefixes, false}, {"nasm", "-Dbranch", false},
	} {
		if got := PolicyOf(open(t, c.name, Options{Flags: c.flags})[0]); got != (layout.Policy{OwnPadding: c.want}) {
			t.Errorf("%s %s: got %+v", c.name, c.flags, got)
		}
	}
}

func TestEveryLineExpands(t *testing.T) {
	for _, d := range drivers {
		w := (&tool{driver: d}).in(variant{}).newWriter(oracle.Mode64)
		for kind := range w.lines {
			w.addItem(&layout.Item{Kind: kind, Boundary: 1, Width: 1})
		}
		if text := string(w.text); text == "" || strings.ContainsAny(text, "<>") {
			t.Errorf("%s: got %q", d.name, text)
		}
	}
}

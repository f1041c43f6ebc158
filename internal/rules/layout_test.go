package rules

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// Each line is a layout, its reply, and the rule and cause that this breaks. After "?" comes one that is in doubt, and after "+" a note.
const layouts = `
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 fc 0f1f440000 c3 |
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 0f8502000000 fc 90 c3 |
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7402 eb04 fc 0f1f00 c3 |
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 fc eb03cccccc c3 |
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7505 fc 0f1f440000 c3 | branch-target branch
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7501 fc 0f1f440000 c3 | branch-target branch
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7406 fc 0f1f440000 c3 | item-order jne
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7505 fc 0f1f4000 c3 | exact-length layout align
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 fc 8d7600 6690 c3 | no-effect clears-top
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 fc 0000000000 c3 | no-effect zeros
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 0f1f440000 90 c3 | item-order op
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 fc 0f1f440000 c3 c3 | item-order end
64 4096 jne:0 op:fc align:8 label:0 op:c3 | 7506 fc 0f1f440000 | item-order op
64 0 jmp:0 op:fc label:0 align:16 op:c3 | eb00 fc 0f1f00 66660f1f840000000000 c3 | branch-target branch
64 0 jmp:0 op:fc label:0 align:16 op:c3 | eb04 fc 0f1f00 66660f1f840000000000 c3 |
64 0 jmp:0 op:fc label:0 align:16 op:c3 | eb0e fc 0f1f00 66660f1f840000000000 c3 |
64 0 jmp:0 op:fc label:0 align:16 op:c3 | eb05 fc 0f1f00 66660f1f840000000000 c3 | branch-target branch
64 0 jmp:0 label:0 trap:4 op:c3 | eb02 cccc c3 | branch-target branch
64 0 jmp:0 label:0 trap:4 op:c3 | eb00 cc90 c3 | ?trap-padding
64 0 jmp:0 label:0 align:8 op:c3 | eb04 eb04cccccccc c3 | branch-target branch
64 0 op:fc align-fill:4:7 data:90 | fc 070707 90 |
64 0 op:fc align-fill:4:7 data:90 | fc 0707 90 | exact-length layout align-fill
64 0 op:fc align-fill:4:7 data:90 | fc 060606 90 | item-order align-fill
64 0 op:fc align-fill:4:144 op:c3 | fc 0f1f00 c3 |
64 0 op:fc align-offset:8:2 nop:1 op:90 data:9090 | fc 0f1f440000 90 90 9090 |
64 0 align:4 op:c3 | 0f1f4000 c3 | ?least-length layout align
64 0 op:fc align-max:8:6 op:c3 | fc 0f1f8000000000 c3 | ?exact-length layout align-max
64 0 op:fc align-max:8:7 op:c3 | fc c3 | exact-length layout align-max
64 0 op:fc nop:2 op:c3 | fc 0f1f00 6690 c3 | ?exact-length layout nop
64 0 op:fc op:c3 | fc 0f1f00 c3 90 |
64 0 op:fc op:c3 | fc 8d7600 c3 | no-effect clears-top
64 29 label:0 align:2 jmp:0 | 90 6690 ebfb |
64 0 addr:0 label:0 align:8 | 488d0500000000 90 |
64 0 addr:0 label:0 align:8 | 488d0501000000 90 | ?branch-target address
32 4294901760 addr:0 call:0 label:0 | b80a00ffff e800000000 |
32 4294901760 addr:0 call:0 label:0 | b80a000000 e800000000 | branch-target address
32 65536 label:0 jmp:0 | 66e9fcff | branch-target branch
16 256 addr:0 jne:0 label:0 | b80a01 660f8500000000 |
32 0 call:0 label:0 | 66e80000 | prefix-padding size
64 0 patch:5 op:c3 | 0f1f440000 c3 |
64 0 patch:5 op:c3 | 0f1f00 6690 c3 | patch-site
64 7 patch:2 op:c3 | 90 6690 c3 |
64 0 patch:2 op:c3 | 6690 90 c3 |
64 0 patch:2 op:c3 | 0f1f00 c3 | exact-length layout patch
64 0 jmp:0 label:0 nop:1 patch:2 op:c3 | eb01 90 6690 c3 |
64 0 jmp:0 label:0 nop:1 patch:2 op:c3 | eb03 90 6690 c3 | +skipped-patch
64 14 label:0 jmp:0 jmp:1 label:1 | eb00 ebfe eb00 |
64 30 jmp:0 align:8 label:0 | eb00 eb06 660f1f440000 |
64 30 jmp:0 align:8 label:0 | eb00 eb05 660f1f440000 | branch-target branch
64 30 jcc jmp:0 label:0 | eb00 eb00 |
64 30 jcc jmp:0 label:0 | eb00 90 | jcc-erratum a jump
64 0 jmp:0 label:0 jmp:1 label:1 | eb06 eb0490909090 eb06 eb0490909090 |
64 0 jmp:0 jmp:0 label:0 | eb00 eb05 eb0190 eb00 |
64 0 jmp:0 jmp:0 label:0 | eb00 eb05 eb0190 eb01 | branch-target branch
32 0 addr:0 jmp:0 label:0 jmp:1 label:1 | b80a000000 eb0190 eb00 eb00 eb00 |
64 0 jmp:0 op:90 label:0 op:90 op:c3 | eb02 90 90 90 c3 |
64 0 jmp:0 op:90 label:0 op:90 op:c3 | eb02 90 90 c3 | branch-target branch
64 14 label:0 jmp:0 jmp:1 label:1 | eb00 eb00 | branch-target branch
64 0 op:fc lock op:f8 op:f9 unlock op:c3 | fc 90 f8 f9 90 c3 |
64 0 lock op:f8 op:f9 unlock | f8 90 f9 | locked-group nops
64 0 lock op:f8 op:f9 unlock | f8 2ef9 | locked-group prefixes
64 14 bundles:16 lock op:f8 op:31c0 unlock | 6690 f8 31c0 |
64 14 bundles:16 lock nop:1 op:31c0 unlock | 6690 90 31c0 |
64 0 jmp:0 lock label:0 nop:1 op:fc unlock | eb00 6690 90 fc |
32 1 align:2 data:00 | 00 00 | no-effect zeros
32 0 jmp:0 align:2 op:64b978563412 label:0 | e907000000 00 64b978563412 | no-effect zeros
32 1 align:2 jmp:0 label:0 | e900000000 | exact-length layout align
32 0 jmp:0 align:4 align:1 label:0 | e905000000 0f1f440000 | exact-length layout align
32 1 op:fb align:2 | fb 90 | ?exact-length layout align
64 1 bundles:16 lock align:16 nop:1 unlock | 0f1f8400000000000f1f8000000000 90 |
32 10 bundles:16 lock patch:6 nop:6 unlock patch:6 | 660f1f440000 660f1f440000 660f1f440000 0f1f4000 660f1f440000 |
64 15 bundles:16 lock op:f8 op:31c0 unlock | f8 31c0 | locked-group crosses
64 15 bundles:16 op:31c0 | 31c0 | bundle-crossing
64 11 bundles:16 lock op:64b978563412 unlock align:16 | 9090909090 64b978563412 8db42600000000 8d7600 | no-effect clears-top
64 30 label:0 op:fb jmp:0 | fb 90 ebfc | interrupt-shadow STI
32 0 op:8ed0 op:89dc | 8ed0 90 89dc | interrupt-shadow a load of SS
64 30 label:0 op:fb nop:1 jmp:0 | fb 90 ebfc |
64 29 jcc label:0 op:fb jmp:0 | fb ebfd |
64 29 jcc label:0 op:fc jmp:0 | fc ebfd | jcc-erratum a jump
64 30 jcc label:0 op:39c8 jne:0 | 39c8 75fc | jcc-erratum a fused compare and jump
64 30 jcc op:39c8 label:0 jne:0 | 39c8 75fe |
32 0 op:ffe0 | 3e3effe0 | prefix-padding notrack
64 0 op:ffe0 | 2effe0 |
32 0 op:3effe0 | 3e2effe0 | prefix-padding notrack
32 0 op:8b4508 | 3e8b4508 | prefix-padding segment
32 0 op:8b4508 op:8b0424 op:8b00 op:aa op:8d4508 | 368b4508 368b0424 3e8b00 2eaa 648d4508 |
32 0 op:a4 | 26a4 | prefix-padding segment
32 0 op:648b00 | 643e8b00 | prefix-padding segment
16 0 op:8b4608 | 3e8b4608 | prefix-padding segment
64 0 op:8b4508 op:648b00 op:4889d8 op:c5f877 | 3e8b4508 2e648b00 2e664889d8 2ec5f877 |
64 0 op:8b00 | 658b00 | prefix-padding segment
64 0 op:4889d8 | 482e89d8 | prefix-padding rex
64 0 op:89d8 op:fc | 4089d8 4866fc |
64 0 op:88e0 | 4088e0 | prefix-padding rex
64 0 op:803b05 op:8d6508 op:0fb6e1 op:0f28e4 | 40803b05 408d6508 400fb6e1 400f28e4 |
64 0 op:0fb6c4 | 400fb6c4 | prefix-padding rex
64 0 op:80fc05 | 4080fc05 | prefix-padding rex
64 0 label:0 jmp:0 op:55 op:c3 op:8b03 | 48ebfd 4855 48c3 428b03 |
64 0 call:0 label:0 | 666648e800000000 |
64 0 call:0 label:0 | 66e800000000 | prefix-padding size
64 0 op:55 | 4155 | prefix-padding rex
64 0 op:6655 | 664855 | prefix-padding rex
64 0 op:b107 | 41b107 | prefix-padding rex
64 0 op:8b0424 | 428b0424 | prefix-padding rex
64 0 op:8b03 | 448b03 | prefix-padding rex
64 0 op:cb | 48cb | prefix-padding rex
64 0 op:b107 op:a4 op:8ed0 op:480fafca | 66b107 66a4 668ed0 66480fafca |
64 0 op:480f6ec0 | 66480f6ec0 | prefix-padding size
32 0 op:06 | 6606 | prefix-padding size
64 0 op:89d8 | 6689d8 | prefix-padding size
64 0 op:8b00 | 678b00 | prefix-padding address
64 0 op:a4 | f3a4 | prefix-padding rep
64 0 op:c5f877 | 66c5f877 | prefix-padding has a prefix that VEX, EVEX and XOP forbid, which faults
64 0 op:48b80102030405060708 | 2e2e2e2e2e2e48b80102030405060708 | prefix-padding is over 15 bytes with its prefixes, which faults
64 0 label:0 jne:0 | 2e75fd | +branch-hint
64 0 iaca-start iaca-end | bb6f000000646790 bbde0000006467900f0b |
64 0 iaca-start iaca-end | bb6f000000646790 bb6f000000646790 | item-order iaca-end`

func layoutLines() (lines [][]string) {
	for line := range strings.Lines(strings.TrimSpace(layouts)) {
		fields := strings.Split(line, "|")
		lines = append(lines, []string{"layout " + fields[0], strings.ReplaceAll(fields[1], " ", ""), strings.TrimSpace(fields[2])})
	}
	return lines
}

func TestLayouts(t *testing.T) {
	for _, line := range layoutLines() {
		request, err := layout.ParseRequest(line[0])
		code, _ := hex.DecodeString(line[1])
		if err != nil {
			t.Fatal(line, err)
		}
		judge, got := Judge{Options: Options{Advise: true}}, ""
		v := judge.Reply(request, layout.Reply{Code: code})
		if judge.Doubt != nil {
			v, got = judge.Doubt, "?"
		} else if v == nil && len(judge.Notes) > 0 {
			v, got = judge.Notes[0], "+"
		}
		if v != nil {
			got = strings.TrimSpace(got + v.Rule.Name + " " + v.Cause)
		}
		if got != line[2] {
			t.Errorf("%q: got %q: %+v", line, got, v)
		}
	}
}

// Whatever the reply, the spans of a right one cover it, and have every item.
func FuzzLayoutReply(f *testing.F) {
	for _, line := range layoutLines() {
		code, _ := hex.DecodeString(line[1])
		f.Add(line[0], code)
	}
	f.Fuzz(func(t *testing.T, text string, code []byte) {
		request, err := layout.ParseRequest(text)
		var judge Judge
		if err != nil || request.Op != layout.Layout || judge.Reply(request, layout.Reply{Code: code}) != nil {
			return
		}
		end, items := 0, 0
		for _, span := range judge.image.Spans {
			if span.At != end {
				t.Fatalf("a span starts at %d, not %d", span.At, end)
			}
			if end = span.End; !span.Part.Own {
				items++
			}
		}
		if end != len(code) || items != len(request.Items) {
			t.Errorf("%d bytes and %d items", end, items)
		}
	})
}

func TestTheJCCOptionHoldsEveryLayout(t *testing.T) {
	for _, items := range []string{"op:c3", "bundles:16 op:c3", "bundles:16 jcc op:c3"} {
		request, _ := layout.ParseRequest("layout 64 31 " + items)
		if v := (&Judge{Options: Options{JCC: true}}).Reply(request, layout.Reply{Code: []byte{0xc3}}); v == nil || v.Rule != JCCErratum {
			t.Errorf("%s: %+v", items, v)
		}
	}
}

// Every NOP could be an item or the assembler's own, so a search of all readings would not end.
func TestAFaultAfterManyNopsIsFound(t *testing.T) {
	for _, c := range []struct {
		nops int
		jump string
		want *Rule
	}{{20000, "\xeb\x01", BranchTarget}, {20000, "\xec\x00", ItemOrder}} {
		request, _ := layout.ParseRequest("layout 64 0" + strings.Repeat(" nop:1", c.nops) + " jmp:0 label:0")
		if v := new(Judge).Reply(request, layout.Reply{Code: []byte(strings.Repeat("\x90", c.nops) + c.jump)}); v == nil || v.Rule != c.want {
			t.Errorf("%s: got %+v", c.want.Name, v)
		}
	}
}

func TestEachOfManyJumpsIsToldFromThePaddingBeforeIt(t *testing.T) {
	text, code := "layout 64 2 jcc", ""
	for n := range 200 {
		text += fmt.Sprintf(" data:%s op:31c0 jmp:%d label:%[2]d", strings.Repeat("f4", 26), n)
		code += strings.Repeat("f4", 26) + "31c0" + "eb00" + "eb00"
	}
	request, _ := layout.ParseRequest(text)
	reply, _ := hex.DecodeString(code)
	if v := new(Judge).Reply(request, layout.Reply{Code: reply}); v != nil {
		t.Error(v.Message)
	}
}

package rules

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// Each line is a layout, its reply, and the rule and cause that this breaks. A "?" marks a fault
// that OwnPadding excuses, and a "+" a note.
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
64 0 jmp:0 label:0 trap:4 op:c3 | eb00 cc90 c3 | trap-padding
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
64 29 jcc label:0 align:2 jmp:0 | 90 6690 ebfb |
64 29 label:0 align:2 jmp:0 | 90 6690 ebfb | ?least-length layout align
64 24 jcc align:8 op:fc | 0f1f840000000000 fc | ?least-length layout align
64 14 bundles:16 align:2 op:4889c8 | 6690 4889c8 |
64 8 bundles:16 align:8 op:fc | 0f1f840000000000 fc | ?least-length layout align
64 0 align:4 op:c3 | 0f1f4000 c3 0f1f00 0f1f840000000000 | ?least-length layout align
32 1 jmp:0 align:2 align:1 label:0 | e901000000 90 | ?exact-length layout align
64 29 jcc label:0 op:8ec0 jmp:0 | 8ec0 ebfc |
32 30 jcc label:0 op:1f jmp:0 | 1f ebfd |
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
64 0 jmp:0 lock label:0 nop:1 op:fc unlock | eb00 6690 90 fc | ?exact-length layout nop
32 1 align:2 data:00 | 00 00 | no-effect zeros
32 0 jmp:0 align:2 op:64b978563412 label:0 | e907000000 00 64b978563412 | no-effect zeros
32 1 align:2 jmp:0 label:0 | e900000000 | exact-length layout align
32 0 jmp:0 align:4 align:1 label:0 | e905000000 0f1f440000 | exact-length layout align
32 1 op:fb align:2 | fb 90 | exact-length layout align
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
64 0 iaca-start iaca-end | bb6f000000646790 bb6f000000646790 | item-order iaca-end
64 0 iaca-end op:0f0b | bbde000000646790 0f0b |
64 4096 extern:1:8192 label:0 jg:1 label:2 delta:1:2:0 | 0f8ffa0f0000 06 |
64 4096 extern:1:8192 label:0 jg:1 label:2 delta:1:2:0 | 0f8dfa0f0000 06 | item-order jg
64 4096 extern:1:8192 label:0 jg:1 label:2 delta:1:2:0 | 0f8ffa0f0000 02 | branch-target difference
64 4096 extern:1:8192 jg:1 | 7e05 e9f90f0000 |
64 4096 extern:1:8192 jg:1 | 7f05 e9f90f0000 | branch-target branch
64 4096 extern:1:8192 jg:1 | 7e04 e9f90f0000 | item-order jg
64 4096 extern:1:8192 jg:1 | 7f02 eb05 e9f70f0000 |
32 0 extern:0:4294967040 jmp:0 | e9fbfeffff |
16 0 extern:0:65534 jmp-short:0 | ebfc |
64 4294967296 extern:0:2147483653 call:0 | e800000080 |
64 4294967296 extern:0:2147483652 call:0 | e8ffffff7f | branch-target branch
64 0 extern:0:1099511627776 jmp:0 | 49b90000000000010000 41ffe1 |
64 0 extern:0:1099511627776 jmp:0 | 49b90000000000010000 ffe1 | item-order jmp
64 0 extern:0:1099511627776 jmp:0 | 49b90000000000010000 41ffd1 | item-order jmp
64 0 extern:0:1099511627776 call:0 | 48b80000000000010000 ffd0 |
64 0 extern:0:1099511627776 jne:0 | 740d 49b90000000000010000 41ffe1 |
64 0 extern:0:4294967040 jmp:0 | 41bb00ffffff 41ffe3 |
64 0 extern:0:4294967040 jmp:0 | 49c7c300ffffff 41ffe3 | branch-target branch
64 0 extern:0:1099511627776 jmp:0 | ff2500000000 0000000000010000 |
64 0 extern:0:1099511627776 jmp:0 | ff2502000000 cccc 0000000000010000 |
64 0 extern:0:1099511627776 jmp:0 | ff2500000000 0000000000020000 | branch-target branch
64 20 jcc extern:0:14106333703424951235 jmp:0 | ff2500000000 c3c3c3c3c3c3c3c3 |
64 0 extern:0:1099511627776 call:0 | ff1502000000 eb08 0000000000010000 |
64 0 extern:0:1099511627776 call:0 | eb08 0000000000010000 ff15f2ffffff |
64 0 extern:0:1099511627776 call:0 | ff1500000000 0000000000010000 | item-order call
64 2 extern:0:1099511627776 call:0 | ff1500000000 0000000000010000 |
64 0 extern:0:1099511627776 call:0 op:c3 | ff1502000000 c3 cc 0000000000010000 |
64 0 extern:0:1099511627776 call:0 op:c3 | ff1502000000 c3 cc 0000000000020000 | branch-target branch
64 0 extern:0:1099511627776 call:0 op:c3 | ff1502000000 c3 cc 0000000000010000 cc |
64 0 extern:0:1099511627776 call:0 op:c3 | ff1502000000 c3 cc 0000000000010000 c3 | no-effect trap
64 0 extern:0:1099511627776 call:0 op:50 | ff1502000000 50 50 0000000000010000 | item-order end
64 0 extern:0:1099511627776 call:0 | ff1502000000 eb07 0000000000010000 | item-order end
64 0 bundles:16 extern:0:1099511627776 call:0 op:fc op:c3 | e802000000 fc c3 49bb0000000000010000 41ffe3 | branch-target branch
64 0 extern:0:1099511627776 call:0 jne:0 | ff150a000000 7406 ff2502000000 cccc 0000000000010000 |
64 0 extern:0:1099511627776 call:0 op:c3 | e801000000 c3 ff2500000000 0000000000010000 |
64 0 extern:0:1099511627776 call:0 op:c3 | e801000000 c3 ff2500000000 0000000000020000 | branch-target branch
32 16 extern:0:4096 jmp:0 | ff2516000000 00100000 |
64 0 label:0 loop:0 jcxz:0 | e2fe e3fc |
32 0 label:0 jcxz:0 | 67e3fd | prefix-padding address
64 0 extern:0:4096 loop:0 | e202 eb05 e9f70f0000 |
64 0 extern:0:4096 loop:0 | e302 eb05 e9f70f0000 | item-order loop
64 0 jmp-near:0 label:0 | e900000000 |
64 0 jmp-near:0 label:0 | eb00 | item-order jmp-near
64 0 jne-short:0 label:0 | 0f8500000000 | item-order jne-short
64 0 extern:0:130 jmp-short:0 | eb80 | branch-target branch
64 0 op:87c0 | 90 | item-order op
64 4096 label:0 addr:0 addr:0 addr:0 addr:0 | b800100000 48c7c000100000 48b80010000000000000 8d05e4ffffff |
64 4096 label:0 addr:0 | b900100000 | item-order addr
64 4294967296 label:0 addr:0 | 8d05faffffff | branch-target address
64 2147483648 label:0 addr:0 | 48c7c000000080 | branch-target address
32 4096 label:0 addr:0 | 66b80010 | item-order addr
64 0 store:0:7 label:0 | c70500000000 07000000 |
64 0 store:0:7 label:0 | c70504000000 07000000 | branch-target address
64 0 store:0:7 label:0 | c70500000000 08000000 | item-order store
64 0 store:0:7 label:0 | 64c70500000000 07000000 | prefix-padding segment
32 16 label:0 store:0:7 | c70510000000 07000000 |
16 16 label:0 store:0:7 | 66c7061000 07000000 |
16 16 label:0 store:0:7 | c7061000 0700 | item-order store
32 16 label:0 pointer:0 | 10000000 |
64 4294967296 label:0 pointer:0 | 0000000000000000 | branch-target address
64 0 extern:0:300 label:1 delta:1:0:1 | 2c | branch-target difference
64 0 extern:0:200 label:1 delta:1:0:1 delta:2:1:0 | c8 38ff |
64 0 extern:0:200 label:1 delta:1:1:0 | 38 | branch-target difference
32 0 label:0 op:fc label:1 delta:8:0:1 | fc ffffffffffffffff |
32 0 label:0 op:fc label:1 delta:8:0:1 | fc ffffffff00000000 | branch-target difference
64 0 label:1 data:000000 label:0 sleb:0:1 sleb:1:0 uleb:0:1 | 000000 03 7d 838000 |
64 0 label:1 data:000000 label:0 sleb:0:1 | 000000 8380808080808080807e | branch-target difference
64 0 extern:0:64 label:1 sleb:0:1 | 40 | branch-target difference
64 0 extern:0:64 label:1 uleb:0:1 | 40 |
64 0 section:2 label:0 op:c3 section:0 jmp:0 section:1 op:f9 section:0 op:fc | eb02 fc f9 c3 |
64 0 section:1 op:c3 section:0 op:fc | c3 fc | item-order op
64 0 jmp:0 section:1 label:0 align:8 op:c3 | eb06 00cc00f40000 c3 |
64 0 jmp:0 section:1 label:0 align:8 op:c3 | eb00 660f1f440000 c3 |
64 0 jmp:0 section:1 label:0 align:8 op:c3 | eb00 000000000000 c3 | branch-target branch
64 0 op:fc section:1 op:c3 | fc 00 c3 | no-effect zeros
64 0 op:fc section:1 label:0 data:00 align-fill:8:0 op:fc addr:0 | fc 00000000000000 fc b803000000 |
64 0 label:0 op:c3 delta:1:0:0 | 90 c3 01 | branch-target difference
32 0 label:0 op:c3 pointer:0 addr:0 | 90 c3 01000000 b801000000 |
32 0 label:0 op:c3 pointer:0 addr:0 | 90 c3 00000000 b801000000 | branch-target address
32 0 label:0 patch:3 op:c3 pointer:0 | 0f1f00 909090 c3 03000000 | branch-target address
32 0 label:0 patch:3 op:c3 pointer:0 | 0f1f00 0f1f00 c3 03000000 |
64 0 op:fb section:1 op:fc section:0 op:c3 | fb 90 c3 fc | interrupt-shadow STI
64 0 extern:0:1099511627776 call:0 | 48bc0000000000010000 ffd4 | item-order call
32 0 label:0 pointer:0 pointer:0 | 00000000 90 00000000 | ?whole-table
32 0 addr:0 op:c3 label:0 data:0102 | b806000000 c3 90 0102 | ?branch-target address
32 0 addr:0 op:c3 label:0 data:0102 | b807000000 c3 90 0102 |
32 14 bundles:16 label:0 lock data:010203 unlock addr:0 | 6690 010203 b80e000000 |
32 14 bundles:16 label:0 lock pointer:0 unlock | 6690 0e000000 |
64 0 jcc nop:1 lock nop:30 op:c3 unlock | 90 90 0f1f840000000000 0f1f840000000000 0f1f840000000000 660f1f440000 c3 |
64 0 jcc nop:1 lock nop:30 op:fc unlock | 90 90 0f1f840000000000 0f1f840000000000 0f1f840000000000 660f1f440000 fc | ?exact-length layout nop
32 14 bundles:16 data:01 lock data:010203 unlock | 01 90 010203 |
32 14 bundles:16 lock label:0 data:010203 unlock addr:0 | 6690 010203 b810000000 |
32 14 bundles:16 lock label:0 data:010203 unlock addr:0 | 6690 010203 b80e000000 | ?branch-target address
64 0 op:fb section:1 op:c3 | fb 90 c3 |`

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
		if v != nil && (&Judge{Options: Options{OwnPadding: true}}).Reply(request, layout.Reply{Code: code}) == nil {
			got = "?"
		} else if notes := slices.DeleteFunc(judge.Notes, func(v *Violation) bool { return v.Rule == LongBranch }); v == nil && len(notes) > 0 {
			v, got = notes[0], "+"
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
		if err != nil || request.Op != layout.Layout || judge.Reply(request, layout.Reply{Code: code}) != nil || judge.Image().Undecided {
			return
		}
		end, items := 0, 0
		for _, span := range judge.Image().Spans {
			if span.At != end {
				t.Fatalf("a span starts at %d, not %d", span.At, end)
			}
			end = span.End
			if !span.Part.Own {
				items++
			}
		}
		if end != len(code) || items <= len(request.Items) {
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

func verdictOn(t *testing.T, options Options, text string, reply layout.Reply) *Violation {
	t.Helper()
	request, err := layout.ParseRequest("layout " + text)
	if err != nil {
		t.Fatal(err)
	}
	return (&Judge{Options: options}).Reply(request, reply)
}

func bytesOf(text string) layout.Reply {
	code, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return layout.Reply{Code: code}
}

func TestTheExtraByteIsPutOnThePaddingThatCouldHaveIt(t *testing.T) {
	for text, blamed := range map[string]string{
		"32 1 jmp:0 align:2 align:1 label:0": "align:2", "32 1 jmp:0 align:1 align:2 label:0": "align:2",
		"32 1 jmp:0 nop:0 align:2 nop:0 label:0": "align:2", "32 1 jmp:0 align-max:2:1 align:1 label:0": "align-max:2:1",
	} {
		v := verdictOn(t, Options{}, text, bytesOf("e901000000 90"))
		if v == nil || !strings.HasPrefix(v.Message, blamed+" ") || !strings.Contains(v.Message, "--own-padding") {
			t.Errorf("%s: %+v", text, v)
		}
	}
}

func TestARefusalIsRightOnlyIfAValueMayNotFit(t *testing.T) {
	for text, right := range map[string]bool{
		"64 0 jmp-short:0 nop:127 label:0": false, "64 0 jmp-short:0 nop:128 label:0": true,
		"64 0 label:0 nop:126 jne-short:0": false, "64 0 label:0 nop:127 jne-short:0": true,
		"64 0 jmp-short:0 align:128 label:0": false, "64 0 jmp-short:0 align:256 label:0": true,
		"64 0 jmp-short:0 jmp:0 nop:123 label:0": true, "64 0 jmp-short:0 jmp:0 nop:100 label:0": false,
		"64 0 loop:0 nop:100 label:0": false, "64 0 jcxz:0 nop:128 label:0": true,
		"64 0 jmp:0 nop:70000 label:0": false, "32 0 extern:0:4294967040 jmp:0": false, "16 0 extern:0:65000 jg:0": false,
		"32 0 extern:0:4294967290 jmp-short:0": false, "64 0 extern:0:18446744073709551360 call:0": false,
		"64 0 extern:0:2147483600 call:0": false, "64 0 extern:0:2147483640 call:0": true, "64 0 extern:0:4294967296 addr:0": true,
		"64 4294967296 extern:0:2147483690 store:0:1": false, "64 4294967296 extern:0:2147483652 call:0": true,
		"64 0 extern:0:1099511627776 pointer:0":    false,
		"64 0 label:0 nop:127 label:1 delta:1:1:0": false, "64 0 label:0 nop:128 label:1 delta:1:1:0": true,
		"64 0 label:0 nop:128 label:1 delta:1:0:1": false, "64 0 label:0 nop:129 label:1 delta:1:0:1": true,
		"64 0 label:0 nop:70000 label:1 uleb:1:0 delta:8:0:1": false,
		"64 0 jmp-short:0 section:1 label:0 op:fc":            false, "64 0 jmp-short:0 section:1 label:0 align:256": true,
		"64 0 label:0 nop:126 loop:0": false, "64 0 label:0 nop:127 loop:0": true,
		"64 4294967296 extern:0:2147483670 call:0": false, "64 4294967296 extern:0:2147483668 call:0": true,
		"64 0 extern:0:9223372036854775808 label:1 delta:8:0:1": true, "64 0 extern:0:9223372036854775808 label:1 sleb:0:1": true,
		"64 0 jcc jmp-short:0 nop:127 label:0": true,
	} {
		if v := verdictOn(t, Options{}, text, layout.Reply{Status: layout.Error}); (v == nil) != right {
			t.Errorf("%s: %+v", text, v)
		}
	}
}

func TestALongBranchIsNotedOnlyIfAShorterWouldReach(t *testing.T) {
	for _, c := range []struct {
		layout, code string
		noted        bool
	}{
		{"64 0 jmp:0 label:0", "e900000000", true}, {"64 0 jmp-near:0 label:0", "e900000000", false}, {"64 0 call:0 label:0", "e800000000", false},
		{"64 0 extern:0:129 jmp:0", "e97c000000", true}, {"64 0 extern:0:130 jmp:0", "e97d000000", false},
		{"64 0 jmp:0 nop:127 label:0", "e97f000000" + strings.Repeat("90", 127), true},
		{"64 0 jmp:0 nop:128 label:0", "e980000000" + strings.Repeat("90", 128), false},
		{"64 0 jmp:0 align:128 nop:2 label:0", "e97d000000" + strings.Repeat("90", 125), false},
		{"64 0 label:0 nop:126 jg:0", strings.Repeat("90", 126) + "0f8f7cffffff", true},
		{"64 0 label:0 nop:127 jg:0", strings.Repeat("90", 127) + "0f8f7bffffff", false},
		{"64 0 extern:0:4096 call:0", "b800100000 ffd0", true}, {"64 0 extern:0:4294967040 call:0", "b800ffffff ffd0", false},
	} {
		v := verdictOn(t, Options{FailOn: []string{LongBranch.Name}}, c.layout, bytesOf(c.code))
		if c.noted != (v != nil) || v != nil && v.Rule != LongBranch {
			t.Errorf("%s: %+v", c.layout, v)
		}
	}
}

func TestRightCodeWithTooManyReadingsIsUndecided(t *testing.T) {
	for nops, undecided := range map[int]bool{20: false, 500: true} {
		request, _ := layout.ParseRequest("layout 64 0 op:90 label:0" + strings.Repeat(" op:90", nops) + " jmp:0")
		code := binary.LittleEndian.AppendUint32([]byte(strings.Repeat("\x90", nops+2)+"\xe9"), uint32(-nops-5))
		var judge Judge
		if v := judge.Reply(request, layout.Reply{Code: code}); v != nil || judge.Image().Undecided != undecided {
			t.Errorf("%d NOPs: %+v, and undecided is %v", nops, v, judge.Image().Undecided)
		}
	}
}

// Each jump goes forward, and so could be more of the assembler's own padding.
func TestOwnPaddingBeforeEachOfManyAlignmentsIsFound(t *testing.T) {
	text, code := "64 0", ""
	for n := range 1000 {
		text += fmt.Sprintf(" jmp:%d label:%[1]d op:90 align:4", n)
		code += "eb00 90 6690 0f1f00"
	}
	if v := verdictOn(t, Options{OwnPadding: true}, text, bytesOf(code)); v != nil {
		t.Error(v.Message)
	}
}

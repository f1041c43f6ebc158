package assembler

import (
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

var fasm = driver{
	name:     "fasm",
	tool:     "fasm",
	install:  "apt-get install fasm",
	modes:    allModes,
	contexts: withoutBundles,
	syntax: &syntax{
		source:      "case.asm",
		output:      "case.bin",
		begin:       fasmUse,
		switchTo:    fasmUse,
		cld:         "cld\n",
		hlt:         "hlt\n",
		incEAX:      "inc eax\n",
		byteData:    "db %#x\n",
		quadData:    "dq %#x\n",
		fill:        func(n int) string { return fmt.Sprintf("db %d dup 0xcc\n", n) },
		alignAnyhow: func(boundary int) string { return fmt.Sprintf("align %d\n", boundary) },
		show:        dumpFlat,
	},
	pad: func(r layout.Request) code {
		if r.Op != layout.Align { // its ALIGN takes no fill
			return code{}
		}
		return nasmPad(r)
	},
	command: func(_ oracle.Mode, flags []string, in, out string) []string {
		return slices.Concat(flags, []string{in, out})
	},
}

func fasmUse(mode oracle.Mode) string { return fmt.Sprintf("use%d\n", mode) }

package export

import (
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// layoutTest checks that each branch of a layout goes to its label, by the symbol that llvm-objdump shows for it.
// It is "" where that would be unsound: for data, which derails a listing, and for labels that may share a place.
func layoutTest(v *corpus.Vector, r layout.Request) (file, start, test string) {
	const longestLead = 4096 // and the widest boundary
	var source, checks strings.Builder
	apart := true
	for _, it := range r.Items() {
		label := fmt.Sprintf("%s/%d", v.Name, it.N)
		switch {
		case it.Kind == layout.OpItem:
			fmt.Fprintf(&source, ".byte %s\n", strings.ReplaceAll(fmt.Sprintf("% #x", it.Code), " ", ","))
		case it.Kind == layout.LabelItem && apart:
			fmt.Fprintf(&source, "\"label/%s\":\n", label)
		case it.Kind.Branches():
			fmt.Fprintf(&source, "%s \"label/%s\"\n", it.Kind, label)
			fmt.Fprintf(&checks, "# CHECK: %s{{.*}} <label/%s>{{$}}\n", it.Kind, label)
		case it.Kind == layout.NopItem && it.N > 0:
			fmt.Fprintf(&source, ".nops %d\n", it.N)
		case it.Kind == layout.AlignItem && it.Boundary <= longestLead:
			fmt.Fprintf(&source, ".balign %d\n", it.Boundary)
		default:
			return "", "", ""
		}
		apart = it.Kind != layout.LabelItem && (apart || it.Kind != layout.AlignItem)
	}
	if checks.Len() == 0 || v.Mode == oracle.Mode16 {
		return "", "", ""
	}
	start = fmt.Sprintf("# RUN: llvm-mc -filetype=obj -triple=%s %%s -o %%t.o\n# RUN: llvm-objdump -d %%t.o | FileCheck %%s\n", triples[v.Mode])
	test = fmt.Sprintf("\n.section \"nopdiff/%s\",\"ax\",@progbits\n.fill %d,1,0xcc\n%shlt\n# CHECK-LABEL: section nopdiff/%[1]s{{.$}}\n%[4]s",
		v.Name, r.Pos%longestLead, &source, &checks)
	return fmt.Sprintf("layout-%d.s", v.Mode), start, test
}

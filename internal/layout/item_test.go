package layout

import (
	"errors"
	"strings"
	"testing"
)

const everyItem = "layout 64 4096 bundles:32 jcc op:fc data:00ff label:0 jmp:0 jne:0 call:0 addr:0 nop:3 patch:5 align:16 " +
	"align-max:16:7 align-offset:16:3 lock op:c3 unlock trap:8 align-fill:4:0 iaca-start iaca-end " +
	"jo:0 jno:0 jb:0 jae:0 je:0 jbe:0 ja:0 js:0 jns:0 jp:0 jnp:0 jl:0 jge:0 jle:0 jg:0 loop:0 jcxz:0 jmp-short:0 jmp-near:0 jne-short:0 jne-near:0 " +
	"extern:1:18446744073709551615 store:1:4294967295 pointer:1 delta:4:1:0 uleb:1:0 sleb:0:1 section:15"

func TestEveryItemHasOneTextForm(t *testing.T) {
	r, err := ParseRequest(strings.ReplaceAll(strings.ToUpper(everyItem), " ", " \t"))
	if got := string(AppendRequest(nil, r)); err != nil || got != everyItem || len(r.Items) != len(Kinds)+1 {
		t.Errorf("%v: %s", err, got)
	}
	if _, err := ParseRequest("layout 64 0 op:fc later:1"); !errors.Is(err, ErrUnknownOp) {
		t.Errorf("an item of a later version must be skipped: %v", err)
	}
}

func TestALayoutThatCannotBeRightIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"64 0": "ITEM", "64 0 op:fc jmp:1": `item 2, "jmp:1": its label`, "64 0 label:1 label:1": "twice",
		"64 0 op:fcfc": "not one instruction", "64 0 op:eb00": "its address", "64 0 op:f": "hex", "64 0 align:3": "power of two",
		"64 0 patch:0": "from 1", "64 0 patch:16": "up to 15", "64 0 align:4:4": "takes 1", "64 0 align-max:4": "number",
		"64 0 lock lock": "turns", "64 0 unlock": "turns", "64 0 lock": "no unlock", "64 0 op:fc jcc": "first",
		"64 0 bundles:16 lock nop:17 unlock": "fit", "16 65535 nop:2": "address space", "64 0 nop:1048576 op:fc": "over",
		"32 0 extern:0:4294967296": "over 32 bits", "64 0 extern:0:1 label:0": "twice", "64 0 label:0 delta:3:0:0": "power of two",
		"64 0 label:0 delta:1:0:1": "not bound", "64 0 lock section:1 unlock": "one section", "64 0 section:16": "up to 15",
		"64 0 label:0 op:fc label:1 uleb:0:1": "negative", "64 0 section:1 label:0 section:0 label:1 uleb:1:0": "negative",
		"64 9 extern:0:9 label:1 uleb:0:1": "negative", "64 0 bundles:8": "from 16",
		"64 0" + strings.Repeat(" op:fc", MaxItems+1): "at most",
	} {
		if _, err := ParseRequest("layout " + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

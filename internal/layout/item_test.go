package layout

import (
	"errors"
	"strings"
	"testing"
)

const everyItem = "layout 64 4096 bundles:32 jcc op:fc data:00ff label:0 jmp:0 jne:0 call:0 addr:0 nop:3 patch:5 align:16 " +
	"align-max:16:7 align-offset:16:3 lock op:c3 unlock trap:8 align-fill:4:0 iaca-start iaca-end"

func TestEveryItemHasOneTextForm(t *testing.T) {
	r, err := ParseRequest(strings.ReplaceAll(strings.ToUpper(everyItem), " ", " \t"))
	if got := string(AppendRequest(nil, r)); err != nil || got != everyItem || len(r.Items()) != int(Kinds)+1 {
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
		"64 0 patch:0": "above 0", "64 0 patch:16": "up to 15", "64 0 align:4:4": "takes 1", "64 0 align-max:4": "number",
		"64 0 lock lock": "turns", "64 0 unlock": "turns", "64 0 lock": "no unlock", "64 0 op:fc jcc": "first",
		"64 0 bundles:16 lock nop:17 unlock": "fit", "16 65535 nop:2": "address space", "64 0 nop:1048576 op:fc": "over",
		"64 0" + strings.Repeat(" op:fc", MaxItems+1): "at most",
	} {
		if _, err := ParseRequest("layout " + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

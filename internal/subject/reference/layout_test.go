package reference

import (
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/layout"
)

// The rules allow many answers. These pin the builder's choices.
func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		style         encoder.Style
		request, want string
	}{
		{"intel", "64 4096 jne:0 op:fc align:8 label:0 op:c3", "7506 fc 0f1f440000 c3"},
		{"lea", "16 256 label:0 call:0 addr:0 patch:2", "e8fdff b80001 6690"},
		{"intel", "32 1 align-max:8:6 align-offset:4:1 trap:4 data:00 align-fill:8:204", "6690 f4 00 cccccc"},
		{"intel", "64 0 iaca-start iaca-end", "0f0bbb6f000000646790 bbde0000006467900f0b"},
		{"intel", "64 0 patch:10", "skip"},
		{"intel", "64 14 bundles:16 nop:5", "6690 0f1f00"},
		{"intel", "64 14 bundles:16 patch:3", "6690 0f1f00"},
		{"intel", "64 13 bundles:16 op:fb op:4839c8", "0f1f00 fb 4839c8"},
		{"intel", "64 29 jcc label:0 op:fb align:2 jmp:0", "0f1f00 fb 90 ebf9"},
		{"intel", "32 29 jcc op:8ed0 label:0 op:c3", "0f1f00 8ed0 c3"},
		{"intel", "64 29 jcc op:39c8 label:0 jne:0", "0f1f00 39c8 75fe"},
		{"intel", "64 29 jcc lock op:fc op:ffe0 unlock", "0f1f00 fc ffe0"},
		{"intel", "64 0 jcc lock align-offset:32:1 op:c3 unlock", "skip"},
		{"llvm15", "64 28 jcc op:4889c8 op:c3", "2e4889c8 c3"},
		{"llvm15", "32 24 jcc op:8b0424 op:8b00 op:a4 op:ffe0", "8b0424 3e3e8b00 a4 ffe0"},
		{"llvm15", "32 28 jcc op:648b00 op:c3", "648b00 90 c3"},
		{"llvm15", "32 27 jcc op:ffe0 op:ff2424", "ffe0 0f1f00 ff2424"},
		{"llvm15", "32 30 jcc lock op:fc unlock op:c3", "fc 90 c3"},
		{"lea", "16 28 jcc op:8b4608 op:c3", "368b4608 c3"},
	} {
		request, err := layout.ParseRequest("layout " + c.request)
		if err != nil {
			t.Fatal(err)
		}
		if got := layout.AppendReply(nil, New(c.style).Answer(request)); string(got) != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("%s, %s: got %s, want %s", c.style, c.request, got, c.want)
		}
	}
}

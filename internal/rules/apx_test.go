package rules

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestAPXIsPaddingOnlyOnACPUThatHasIt(t *testing.T) {
	asks := func(text string) func(string) (layout.Request, layout.Reply) {
		request, err := layout.ParseRequest(text)
		if err != nil {
			t.Fatal(err)
		}
		return func(code string) (layout.Request, layout.Reply) { return request, layout.Reply{Code: []byte(code)} }
	}
	nop := asks("nop 64 4")
	isNop := func(yes bool) func(string) (layout.Request, layout.Reply) {
		return func(code string) (layout.Request, layout.Reply) {
			return layout.Request{Op: layout.IsNop, Mode: 64, Code: code}, layout.YesOrNo(yes)
		}
	}
	for _, c := range []struct {
		ask           func(string) (layout.Request, layout.Reply)
		code          string
		without, with *Rule
	}{
		{nop, "\xd5\x80\x1f\x00", ValidEncoding, nil},
		{nop, "\x90\xd5\x00\x90", ValidEncoding, nil},
		{nop, "\xd5\x58\x89\xf6", ValidEncoding, nil},
		{nop, "\xd5\x48\x89\xf6", ValidEncoding, NoEffect},
		{nop, "\xd5\x10\x90\x90", ValidEncoding, NoEffect},
		{nop, "\x48\xd5\x00\x90", ValidEncoding, ValidEncoding},
		{nop, "\x90\x90\x90\xd5", ValidEncoding, WholeInstructions},
		{asks("layout 64 4096 op:fc align:4 op:c3"), "\xfc\xd5\x00\x90\xc3", ValidEncoding, nil},
		{asks("layout 64 4096 op:d55801c8 nop:1"), "\xd5\x58\x01\xc8\x90", nil, nil},
		{isNop(false), "\xd5\x00\x90", nil, nil},
		{isNop(true), "\xd5\x00\x90", IsNopAgreement, nil},
		{isNop(true), "\xd5\x10\x90", IsNopAgreement, IsNopAgreement},
	} {
		for name, want := range map[string]*Rule{"": c.without, "znver5": c.without, "diamondrapids": c.with} {
			cpu, _ := ParseCPU(name)
			var got *Rule
			if v := (&Judge{Options: Options{CPU: cpu, ExactIsNop: true}}).Reply(c.ask(c.code)); v != nil {
				got = v.Rule
			}
			if got != want {
				t.Errorf("% x on %q: got %v, want %v", c.code, name, got, want)
			}
		}
	}
}

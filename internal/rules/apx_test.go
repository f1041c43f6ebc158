package rules

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestAPXIsPaddingOnlyOnACPUThatHasIt(t *testing.T) {
	nop := func(code string) (layout.Request, layout.Reply) {
		request, err := layout.ParseRequest("nop 64 4")
		if err != nil {
			t.Fatal(err)
		}
		return request, layout.Reply{Code: []byte(code)}
	}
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

package gen

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestWhatSharesTheCauseOfAWitness(t *testing.T) {
	parse := func(text string) layout.Request {
		r, err := layout.ParseRequest(text)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	witness := parse("layout 64 0 label:0 nop:126 jmp:0")
	for text, want := range map[string]bool{
		"layout 64 9 op:fc label:0 nop:200 jg:0": true,
		"layout 64 236 extern:0:110 jne:0":       true, // as far, in few bytes
		"layout 64 0 label:0 jmp:0":              false,
		"layout 64 0 label:0 nop:200":            false,
		"layout 32 0 label:0 nop:126 jmp:0":      false,
	} {
		if got := Shares(witness, parse(text)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

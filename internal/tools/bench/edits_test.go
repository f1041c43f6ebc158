package main

import (
	"slices"
	"strings"
	"testing"
)

func TestEdits(t *testing.T) {
	const source = "int g() { return 7; }\nint f(int n) {\n\tif (n < 0x10u) { say(\"1 + 1\"); } // 2\n}\n"
	stretches := []stretch{{after: "int f("}}
	edits := editsOf(source, stretches, 1)
	var got []string
	for _, e := range edits {
		got = append(got, e.to)
	}
	if want := []string{" <= ", "0x11u", "0xfu"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	edited := xbyak.withEdits(source, stretches, withoutRefused(edits, "edit2:3:4: error"))
	for text, want := range map[string]int{"n <= 0x10u": 1, "n < 0x11u": 0, "n < 0xfu": 1, "n < 0x10u": 1, "return 7": 1, "chosenEdit == ": 2} {
		if strings.Count(edited, text) != want {
			t.Errorf("want %q %d times in:\n%s", text, want, edited)
		}
	}
}

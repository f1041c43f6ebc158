package gen

import (
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

const (
	legacyPrefixes = "\x66\x67\x2e\x3e\x26\x36\x64\x65\xf0\xf2\xf3"
	rexPrefixes    = "\x40\x41\x42\x43\x44\x45\x46\x47\x48\x49\x4a\x4b\x4c\x4d\x4e\x4f"
)

// Prefixes returns every prefix byte of a mode.
func Prefixes(mode oracle.Mode) string {
	if mode == oracle.Mode64 {
		return legacyPrefixes + rexPrefixes
	}
	return legacyPrefixes
}

// runs lists every string of count bytes from the alphabet.
func runs(alphabet string, count int) []string {
	all := []string{""}
	for range count {
		var longer []string
		for _, run := range all {
			for i := range len(alphabet) {
				longer = append(longer, run+alphabet[i:i+1])
			}
		}
		all = longer
	}
	return all
}

// nopForms begin a NOP of each length that ModRM and SIB can give.
var nopForms = []string{
	"\x90", "\x0f\x1f\x00", "\x0f\x1f\xc0", "\x0f\x1f\x04", "\x0f\x1f\x04\x25", "\x0f\x1f\x05", "\x0f\x1f\x06",
	"\x0f\x1f\x40", "\x0f\x1f\x44", "\x0f\x1f\x80", "\x0f\x1f\x84",
}

// nearTheLimit visits NOPs of each addressing form with enough prefixes to be
// 13 to 17 bytes long, and some with far more.
func nearTheLimit(mode oracle.Mode, visit func(code []byte)) {
	lasts := []string{"\x66", "\x2e", "\x67"}
	if mode == oracle.Mode64 {
		lasts = append(lasts, "\x48")
	}
	for _, body := range nopForms {
		for _, last := range lasts {
			tail := string(Complete([]byte(last+body), mode))
			for _, total := range []int{13, 14, 15, 16, 17, 24} {
				visit([]byte(strings.Repeat("\x66", total-len(tail)) + tail))
			}
		}
	}
}

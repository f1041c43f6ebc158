package importer

import (
	"testing"

	_ "github.com/nopdiff/nopdiff/encoder/encodertest"
)

// FuzzEmpty costs what any user of encodertest pays, even one who calls nothing of it.
func FuzzEmpty(f *testing.F) {
	f.Add(uint8(0), uint8(0), uint32(3))
	f.Fuzz(func(*testing.T, uint8, uint8, uint32) {})
}

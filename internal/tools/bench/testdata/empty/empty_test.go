package empty

import "testing"

// FuzzEmpty costs only what Go's fuzzer does itself.
func FuzzEmpty(f *testing.F) {
	f.Add(uint8(0), uint8(0), uint32(3))
	f.Fuzz(func(*testing.T, uint8, uint8, uint32) {})
}

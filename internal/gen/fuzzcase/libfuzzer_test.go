package fuzzcase

import "testing"

func TestPack(t *testing.T) {
	for want, args := range map[string][]any{
		"\x01\x02\x00\x01\x02\x03":  {uint8(1), uint8(2), uint32(0x010203)},
		"\x02\x03\x0f\x1f\x00":      {[]byte{0x0f, 0x1f, 0}, uint8(2)},
		"\x07\x01\x00":              {uint8(7), true, []byte{}},
		"\x00\x01\x01\x02\xaa\x90Z": {uint8(0), uint8(1), []byte{0xaa}, []byte("\x90Z")},
	} {
		if got := Pack(args); string(got) != want {
			t.Errorf("%v is packed as %x, not %x", args, got, want)
		}
	}
}

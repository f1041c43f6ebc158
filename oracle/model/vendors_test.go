package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func bothAnswers(r oracle.Result) string {
	first, second := r.Answers()
	if first == second {
		return first.String()
	}
	return fmt.Sprint(first, " or ", second)
}

func TestEachVendorsAnswer(t *testing.T) {
	const invalid, cut = "refused, invalid", "refused, truncated"
	for _, c := range []struct {
		mode                    oracle.Mode
		code, intel, amd, words string
	}{
		{64, "f3 41 90", "3 bytes, hint", "3 bytes, other", "is PAUSE on Intel, but an exchange with R8 on AMD"},
		{32, "0f 0d c0", "3 bytes, hint", invalid, "; on AMD it faults"},
		{64, "66 e9 00000000", "6 bytes, other", "4 bytes, other", "differs between Intel and AMD"},
		{64, "66 e9 0000", cut, "4 bytes, other", "more bytes; on AMD it has 2 bytes of displacement"},
		{64, strings.Repeat("66", 11) + "e9 00000000", invalid, "14 bytes, other", "on AMD"},
		{64, "66 e8 00000000", "6 bytes, other", "4 bytes, other", "on AMD"},
		{64, "f0 66 e8 00000000", "7 bytes, other", "5 bytes, other", "on AMD"},
		{64, "66 0f 84 00000000", "7 bytes, other", "5 bytes, other", "on AMD"},
		{64, "0f ff 40 00", "4 bytes, other or 2 bytes, other", "4 bytes, other or 2 bytes, other", "has no ModRM"},
		{16, "0f b9", cut + " or 2 bytes, other", cut + " or 2 bytes, other", "has no ModRM"},
		{64, "d5 00 90", "3 bytes, nop or " + invalid, "3 bytes, nop or " + invalid, "without APX it faults"},
		{64, "0f 1a 05 00000000", "7 bytes, hint or " + invalid, "7 bytes, hint", "on Intel with MPX it faults"},
		{64, "f3 0f 1b 3d 00000000", "8 bytes, hint or " + invalid, "8 bytes, hint", "MPX"},
		{32, "67 66 0f 1b 00", "5 bytes, hint or " + invalid, "5 bytes, hint", "MPX"},
		{16, "f2 0f 1a c0", "4 bytes, hint or " + invalid, "4 bytes, hint", "MPX"},
		{64, "f0 66 0f 1b 40 00", invalid + " or 6 bytes, hint", invalid, "on Intel with MPX it runs"},
	} {
		in := decodeSpaced(t, c.mode, c.code)
		if intel, amd := bothAnswers(in.On(Intel)), bothAnswers(in.On(AMD)); intel != c.intel || amd != c.amd || in.On(AnyVendor) != in.Result {
			t.Errorf("%s: Intel %q and AMD %q, want %q and %q", c.code, intel, amd, c.intel, c.amd)
		}
		if !strings.Contains(in.Describe(), c.words) {
			t.Errorf("%s %s, want %q", c.code, in.Describe(), c.words)
		}
		if records := in.Records(); len(records) != 2 || records[0].Source == "" || records[1].Source == "" {
			t.Errorf("%s has the records %v", c.code, records)
		}
	}
}

func TestNarrowBranchOnAMD(t *testing.T) {
	jump, call := decodeSpaced(t, 64, "66 e9 00000000"), decodeSpaced(t, 64, "66 e8 00000000")
	if got := jump.On(AMD); got.Status != oracle.Accepted || got.Effect != oracle.Jumps|oracle.CutsIP {
		t.Errorf("the jump is %#v", got)
	}
	if got := call.On(AMD); got != sized(4) {
		t.Errorf("the call is %#v", got)
	}
}

func TestWhereCPUsAgree(t *testing.T) {
	for mode, codes := range map[oracle.Mode][]string{
		16: {"0f 1a c0", "f3 0f 1b c0", "67 0f 1a 00", "0f 19 00", "0f 1c 00", "66 e9 00000000"},
		32: {"0f 1a 05 00000000", "0f 1a 20", "66 e9 0000"},
		64: {
			"f3 90", "41 90", "0f 0d 00", "66 e9 00", "66 48 e9 00000000", "f0 66 e9 00000000", "f0 66 e9 0000", "f0 f3 41 90",
			"66 0f 1b 05 00000000", "f3 0f 1a 05 00000000", "0f 1a 45 00", "0f 1a 04 25 00000000", "67 0f 1a 00",
			"f0 66 0f 1b c0", "f0 66 0f 1a 00", "f0 0f 1b 00", "f0 66 f2 0f 1b 00", "c5 f8 ff c0",
		},
	} {
		for _, code := range codes {
			if in := decodeSpaced(t, mode, code); in.Records() != nil || in.Effect&oracle.Varies != 0 || in.On(AMD) != in.Result {
				t.Errorf("%s in %d-bit mode varies: %v", code, mode, in.Records())
			}
		}
	}
}

func TestVendorOf(t *testing.T) {
	for version, want := range map[string]Vendor{
		"GenuineIntel family 6 model 85": Intel, "AuthenticAMD family 26 model 2": AMD, "CentaurHauls family 7 model 59": AnyVendor,
	} {
		if got := VendorOf(oracle.Info{Version: version}); got != want {
			t.Errorf("%s: got %d, want %d", version, got, want)
		}
	}
}

func TestDecodeKeepsItsInstOffTheHeap(t *testing.T) {
	code := []byte{0xf3, 0x41, 0x90}
	if n := testing.AllocsPerRun(1, func() { Decode(code, oracle.Mode64) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

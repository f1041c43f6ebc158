package model

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func decodeSpaced(t *testing.T, mode oracle.Mode, text string) Inst {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return Decode(code, mode)
}

func TestREX2OnPadding(t *testing.T) {
	for code, want := range map[string]string{
		"d5 00 90":              "3 bytes, nop: is a NOP",
		"d5 6e 90":              "3 bytes, nop: is a NOP",
		"41 66 d5 00 90":        "5 bytes, nop: is a NOP",
		"d5 01 90":              "3 bytes, other: exchanges EAX with R8D, because of REX2",
		"d5 18 90":              "3 bytes, other: exchanges RAX with R16, because of REX2",
		"66 d5 11 90":           "4 bytes, other: exchanges AX with R24W, because of REX2",
		"f3 d5 11 90":           "4 bytes, hint: is PAUSE, a hint",
		"d5 80 1f 00":           "4 bytes, nop: is a NOP",
		"d5 ff 1f 44 00 00":     "6 bytes, nop: is a NOP",
		"f3 d5 80 1e fa":        "5 bytes, hint: is ENDBR64, a hint",
		"d5 80 0b":              "3 bytes, trap: is UD2, which traps",
		"d5 58 89 f6":           "4 bytes, filler: is a MOV of R22 to itself, with no effect",
		"d5 5d 87 ff":           "4 bytes, filler: is an XCHG of R31 to itself, with no effect",
		"d5 00 88 e4":           "4 bytes, filler: is a MOV of SPL to itself, with no effect",
		"d5 50 88 e4":           "4 bytes, filler: is a MOV of R20B to itself, with no effect",
		"d5 50 89 f6":           "4 bytes, other: is a MOV of R22D to itself, which clears the top half of R22",
		"d5 48 89 f6":           "4 bytes, other: is a MOV that changes RSI",
		"d5 18 89 f6":           "4 bytes, other: is a MOV that changes R22",
		"d5 08 8d 34 26":        "5 bytes, filler: is a LEA of RSI to itself, with no effect",
		"d5 28 8d 34 26":        "5 bytes, other: is a LEA that changes RSI", // the index is R20
		"d5 68 8d2425 00000000": "9 bytes, filler: is a LEA of R20 to itself, with no effect",
		"d5 10 bb 00000000":     "7 bytes, other: is a MOV that overwrites R19D",
	} {
		in := decodeSpaced(t, 64, code)
		if got := in.String() + ": " + in.Describe(); got != want+"; without APX it faults" {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
		if _, second := in.Answers(); second != faults || !in.NeedsAPX() {
			t.Errorf("%s: without APX it is %v", code, second)
		}
	}
}

func TestREX2Parts(t *testing.T) {
	got := decodeSpaced(t, 64, "66 d5 d9 1f 44 24 08")
	want := Inst{
		Result: runs(7, oracle.Nop).Or(faults), Disp: 8, Prefixes: OperandSize | REX2, Mode: 64, Map: 1, Opcode: 0x1f,
		ModRM: 0x44, SIB: 0x24, REX: 0x49, REX2: 0xd9, OpcodeAt: 3, ModRMAt: 4, SIBAt: 5, DispAt: 6, ImmAt: 7,
	}
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	want = Inst{Result: oracle.Result{Status: oracle.Refused, Class: oracle.Truncated}, Prefixes: REX2, Mode: 64, Flaw: CutOff}
	if got := decodeSpaced(t, 64, "d5 80"); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if with, without := decodeSpaced(t, 64, "62 09 7c"), decodeSpaced(t, 64, "62 f7 7c"); with.REX2 != 0x10 || without.REX2 != 0 {
		t.Errorf("EVEX gives B4 as %#x and %#x", with.REX2, without.REX2)
	}
	if in := decodeSpaced(t, 64, "d5 00 90"); in.HasModRM() || in.DispAt != 3 {
		t.Errorf("%#v has an operand", in)
	}
}

func TestAPXFlaws(t *testing.T) {
	for flaw, codes := range map[Flaw][]string{
		IllegalREX2: {
			"48 d5 00 90", "d5 00 66 90", "d5 00 f3 90", "d5 00 2e 90", "d5 00 48 90", "d5 00 0f 1f 00", "d5 00 d5 00 90",
			"d5 00 62", "d5 00 c4", "d5 00 c5", "d5 00 74 00", "d5 00 a0", "d5 00 eb 00", "d5 80 38 00", "d5 80 84 00000000",
			"d5 08 a1", "66 d5 00 a1", "67 d5 00 a1", "f0 d5 00 a1", "f2 d5 00 a1", "f3 d5 00 a1",
		},
		IllegalLock:   {"f0 d5 00 90"},
		NoAddress:     {"d5 00 8d c0"},
		CutOff:        {"d5", "d5 00", "d5 80 1f", "62 f4 7c 08 f7", "62 f4 7c 08 81 c0 000000"},
		TooLong:       {strings.Repeat("66", 13) + "d5 00 90"},
		UnknownOpcode: {"66 62 f4 7c 08 01 c0", "d5 00 06", "d5 80 04"},
	} {
		for _, code := range codes {
			in := decodeSpaced(t, 64, code)
			if in.Flaw != flaw || in.Length != 0 || in.Effect != 0 || (in.Status == oracle.Refused) == (flaw == UnknownOpcode) {
				t.Errorf("%s: %#v, want flaw %d", code, in, flaw)
			}
			if says := strings.Contains(in.Describe(), "where APX allows none"); says != (flaw == IllegalREX2) {
				t.Errorf("%s %s", code, in.Describe())
			}
		}
	}
}

func TestAPXLengths(t *testing.T) {
	codes := []string{
		"d5 00 50", "d5 10 01 c0", "d5 00 8f c8", "d5 00 b8 00000000", "66 d5 00 b8 0000", "d5 08 b8 0000000000000000",
		"d5 80 40 c0", "d5 80 70 c0 00", "d5 80 a1", "d5 80 ff c0", "d5 00 a1 0000000000000000", "2e d5 77 a1 0000000000000000",
		"62 f4 7c 18 01 c0", "62 f4 7c 08 f6 c0 00", "62 f4 7c 08 f6 d0", "62 f4 7c 08 f7 c9 00000000", "62 f4 7d 08 f7 00 0000",
		"62 f4 7c 08 f7 d0", "62 f4 7c 08 f7 e0", "62 f4 7d 08 69 c0 0000", "62 f4 7d 08 81 c0 0000", "62 f4 7c 08 81 c0 00000000",
		"62 f4 fd 08 81 c0 00000000", "62 f4 7f 08 81 c0 00000000", "2e 62 f4 7d 08 81 c0 0000", "62 f7 7f 08 f6 c0 00000000",
	}
	for _, opcode := range []string{"24", "2c", "6b", "80", "83", "c0", "c1", "d4"} {
		codes = append(codes, "62 f4 7c 08 "+opcode+" c0 00")
	}
	for _, code := range codes {
		in, want := decodeSpaced(t, 64, code+" 9090909090"), uint8(len(strings.ReplaceAll(code, " ", ""))/2)
		if in.Result != sized(want) || !in.NeedsAPX() {
			t.Errorf("%s: %#v, want %d bytes", code, in, want)
		}
		if in.DropAPX(); in.Result != faults || in.Describe() != "faults on a CPU without APX" {
			t.Errorf("%s: without APX it %s", code, in.Describe())
		}
	}
}

func TestWhatIsNotAPX(t *testing.T) {
	for _, c := range []struct {
		mode   oracle.Mode
		code   string
		length uint8
	}{
		{32, "d5 00 90", 2},
		{32, "62 f4 7c 08 01 c0", 0},
		{64, "c4 e7 7b f8 c0 00000000", 9},
		{64, "c4 e4 7b f8 c0", 0},
		{64, "c4 e7 7b f7 c0 00000000", 0},
		{64, "62 f0 7c 08 01 c0", 0},
		{64, "62 f1 7c 08 10 c0", 6},
		{64, "8f eb 78 01 c0", 0},
		{64, "0f 04 00 90", 0},
	} {
		in := decodeSpaced(t, c.mode, c.code)
		if in.DropAPX(); in.NeedsAPX() || in.Length != c.length || in.Status == oracle.Refused {
			t.Errorf("%s in %d-bit mode: %#v, want %d bytes", c.code, c.mode, in, c.length)
		}
	}
}

func TestJMPABSLeaves(t *testing.T) {
	for code, want := range map[string]Flow{"d5 00 a1": IndirectJump, "a1": Straight, "d5 00 b8": Straight} {
		if in := decodeSpaced(t, 64, code+"0000000000000000"); in.Flow() != want {
			t.Errorf("%s: flow %d, want %d", code, in.Flow(), want)
		}
	}
}

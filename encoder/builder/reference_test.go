package builder

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
)

// outOfRange stands in a table for the bytes of a layout that must be refused.
const outOfRange = "out of range"

func wantCode(t *testing.T, name string, b *Builder, want string) {
	t.Helper()
	code, err := b.Build()
	got := hex.EncodeToString(code)
	if errors.Is(err, ErrOutOfRange) && !errors.Is(err, ErrNoFit) {
		got = outOfRange
	}
	if got != strings.ReplaceAll(want, "_", "") {
		t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
	}
}

func TestOutsideAddresses(t *testing.T) {
	const base, twoGiB = 1 << 32, 1 << 31
	jg := func(b *Builder, l Label) { b.JumpIf(Greater, l) }
	store := func(b *Builder, l Label) { b.Store(l, 0x11223344) }
	r9 := func(b *Builder, l Label) { b.LoadAddress(9, l) }
	for name, c := range map[string]struct {
		mode         encoder.Mode
		base, target uint64
		add          func(*Builder, Label)
		want         string
	}{
		"short, at its edge":    {64, base, base + 129, (*Builder).Jump, "eb7f"},
		"near, past that edge":  {64, base, base + 130, (*Builder).Jump, "e97d000000"},
		"wraps in 32 bits":      {32, 0, 0xffffff00, (*Builder).Jump, "e9fbfeffff"},
		"short, and wraps":      {16, 0, 0xfff0, (*Builder).JumpShort, "ebee"},
		"wraps in 64 bits":      {64, 0, 1<<64 - 256, (*Builder).Call, "e8fbfeffff"},
		"call at 2 GiB behind":  {64, base, base + 5 - twoGiB, (*Builder).Call, "e800000080"},
		"call beyond that":      {64, base, base + 4 - twoGiB, (*Builder).Call, "ff1502000000_eb08_0400008000000000"},
		"jump at 2 GiB ahead":   {64, base, base + 4 + twoGiB, (*Builder).Jump, "e9ffffff7f"},
		"jump beyond that":      {64, base, base + 5 + twoGiB, (*Builder).Jump, "ff2500000000_0500008001000000"},
		"near jump beyond that": {64, base, base + 5 + twoGiB, (*Builder).JumpNear, outOfRange},
		"near condition":        {64, 4096, 8192, jg, "0f8ffa0f0000"},
		"far condition":         {64, base, 1, jg, "7e0e_ff2500000000_0100000000000000"},
		"short loop":            {32, 0, 0, (*Builder).Loop, "e2fe"},
		"near loop":             {16, 0, 0x107, (*Builder).Loop, "e202_eb03_e90001"},
		"far jrcxz":             {64, base, 1, (*Builder).JumpIfCounterZero, "e302_eb0e_ff2500000000_0100000000000000"},
		"far address":           {64, base, 1, r9, "49b9_0100000000000000"},
		"16-bit store":          {16, 0, 0x1234, store, "66c706_3412_44332211"},
		"32-bit store":          {32, 0, 0x1234, store, "c705_34120000_44332211"},
		"64-bit store":          {64, 0, 0x1234, store, "c705_2a120000_44332211"},
		"far store":             {64, base, 1, store, outOfRange},
		"pointer":               {32, 0, 0x1234, (*Builder).Pointer, "34120000"},
	} {
		b := newBuilder(t, c.mode, Options{Base: c.base})
		l := b.NewLabel()
		c.add(b, l)
		b.BindAddress(l, c.target)
		wantCode(t, name, b, c.want)
	}
}

func TestPinnedJumps(t *testing.T) {
	for name, c := range map[string]struct {
		add  func(*Builder, Label)
		over int
		want string
	}{
		"near stays near":   {(*Builder).JumpNear, 0, "e900000000"},
		"near condition":    {func(b *Builder, l Label) { b.JumpIfNear(NotEqual, l) }, 0, "0f8500000000"},
		"short at its edge": {func(b *Builder, l Label) { b.JumpIfShort(Sign, l) }, 127, "787f" + strings.Repeat("00", 127)},
		"short past it":     {(*Builder).JumpShort, 128, outOfRange},
		"loop past it":      {(*Builder).Loop, 128, "e202_eb05_e980000000" + strings.Repeat("00", 128)},
	} {
		b := newBuilder(t, encoder.Mode64, Options{})
		l := b.NewLabel()
		c.add(b, l)
		b.Data(make([]byte, c.over)...)
		b.Bind(l)
		wantCode(t, name, b, c.want)
	}
}

func TestDifferences(t *testing.T) {
	byte1 := func(b *Builder, l, from Label) { b.Delta(1, l, from) }
	byte8 := func(b *Builder, l, from Label) { b.Delta(8, l, from) }
	for _, c := range []struct {
		add         func(*Builder, Label, Label)
		label, from uint64
		want        string
	}{
		{byte1, 255, 0, "ff"}, {byte1, 256, 0, outOfRange}, {byte1, 0, 128, "80"}, {byte1, 0, 129, outOfRange},
		{byte8, 0, 2, "feffffffffffffff"}, {byte8, 1 << 62, 0, "0000000000000040"},
		{(*Builder).ULEB128, 0, 0, "00"}, {(*Builder).ULEB128, 127, 0, "7f"}, {(*Builder).ULEB128, 128, 0, "8001"},
		{(*Builder).ULEB128, 1 << 63, 0, "80808080808080808001"}, {(*Builder).ULEB128, 0, 1, outOfRange},
		{(*Builder).SLEB128, 63, 0, "3f"}, {(*Builder).SLEB128, 64, 0, "c000"},
		{(*Builder).SLEB128, 0, 64, "40"}, {(*Builder).SLEB128, 0, 65, "bf7f"},
	} {
		b := newBuilder(t, encoder.Mode64, Options{})
		label, from := b.NewLabel(), b.NewLabel()
		b.BindAddress(label, c.label)
		b.BindAddress(from, c.from)
		c.add(b, label, from)
		wantCode(t, "difference", b, c.want)
	}
}

// lebChain adds n numbers, each of which is 127 while the next has one byte. The last is 128.
func lebChain(b *Builder, n int) (starts []Label) {
	for range n + 2 {
		starts = append(starts, b.NewLabel())
	}
	filler := make([]byte, 128)
	for i := range n {
		b.Bind(starts[i])
		b.ULEB128(starts[i+2], starts[i+1])
		b.Data(filler[:126]...)
	}
	b.Bind(starts[n])
	b.Data(filler...)
	b.Bind(starts[n+1])
	return starts
}

func TestEachNumberOfAChainHoldsItsValue(t *testing.T) {
	for n, wantLen := range map[int]int{maxWalks - 2: 2, 5000: 5} {
		b := newBuilder(t, encoder.Mode64, Options{})
		starts := lebChain(b, n)
		code, err := b.Build()
		if err != nil {
			t.Fatal(err)
		}
		for i := range n {
			got, length := binary.Uvarint(code[b.target(starts[i]):])
			if want := b.target(starts[i+2]) - b.target(starts[i+1]); got != want || length != wantLen {
				t.Fatalf("number %d of %d is %d in %d bytes, want %d in %d", i, n, got, length, want, wantLen)
			}
		}
	}
}

func TestPrefixesMoveNoLabelOfADifference(t *testing.T) {
	b := newBuilder(t, encoder.Mode64, Options{Base: 29, JCC: JCCPrefixes})
	origin, l := b.NewLabel(), b.NewLabel()
	b.Op(0xfc)
	b.Bind(l)
	b.Jump(l)
	b.BindAddress(origin, 30+128)
	b.Delta(1, l, origin)
	wantCode(t, "delta", b, "fc_6690_ebfc_80")
}

func TestSectionsSurviveAnotherBuild(t *testing.T) {
	b := newBuilder(t, encoder.Mode32, Options{})
	l := b.NewLabel()
	b.Section(2)
	b.Bind(l)
	b.Data(2)
	b.Section(0)
	b.Jump(l)
	wantCode(t, "first", b, "eb00_02")
	b.Data(0)
	b.Section(1)
	b.Data(1)
	wantCode(t, "second", b, "eb02_00_01_02")
}

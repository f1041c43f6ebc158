package builder

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
)

func newBuilder(t testing.TB, mode encoder.Mode, options Options) *Builder {
	t.Helper()
	e, err := encoder.New(mode, encoder.DefaultStyle(mode))
	if err != nil {
		t.Fatal(err)
	}
	return New(e, options)
}

func TestMistakes(t *testing.T) {
	for want, add := range map[string]func(*Builder){
		"item 2: label 1 is bound twice":        func(b *Builder) { l := b.NewLabel(); b.Bind(l); b.Bind(l) },
		"item 1: label 0 is not from":           func(b *Builder) { b.Jump(0) },
		"item 1: label 7 is not from":           func(b *Builder) { b.Bind(7); b.Nop(-1) },
		"item 2: label 1 is not bound":          func(b *Builder) { b.Op(0xfc); b.LoadAddress(0, b.NewLabel()) },
		"1 to 15 bytes, not 0":                  func(b *Builder) { b.Op() },
		"1 to 15 bytes, not 16":                 func(b *Builder) { b.Patch(16) },
		"relative branch":                       func(b *Builder) { b.Op(0x2e, 0x0f, 0x84, 0, 0) },
		"unknown condition 16":                  func(b *Builder) { b.JumpIf(16, b.NewLabel()) },
		"no register 8":                         func(b *Builder) { b.LoadAddress(8, b.NewLabel()) },
		"length -1":                             func(b *Builder) { b.Nop(-1) },
		"limit -1":                              func(b *Builder) { b.AlignMax(4, -1) },
		"boundary 0 ":                           func(b *Builder) { b.AlignTrap(0) },
		"boundary 24":                           func(b *Builder) { b.Align(24) },
		"no marks in 16-bit":                    func(b *Builder) { b.IACAEnd() },
		"item 2: calls of Lock and Unlock":      func(b *Builder) { b.Lock(); b.Lock() },
		"item 1: calls of Lock and Unlock":      func(b *Builder) { b.Unlock() },
		"has no Unlock":                         func(b *Builder) { b.Lock() },
		"site of 2 bytes does not fit":          func(b *Builder) { b.Patch(2) },
		"does not fit in the 16-bit":            func(b *Builder) { b.Nop(1<<16 + 1) },
		"item 2: the code does not fit":         func(b *Builder) { b.Nop(MaxSize); b.Nop(1) },
		"item 2: it does not fit between bound": func(b *Builder) { b.Reset(b.e, Options{Bundle: 16}); b.Lock(); b.Nop(17); b.Unlock() },
		"item 1: label 2 is not bound":          func(b *Builder) { l := b.NewLabel(); b.Delta(1, l, b.NewLabel()); b.Bind(l) },
		"item 1: label 3 is not from":           func(b *Builder) { b.SLEB128(b.NewLabel(), 3) },
		"item 2: label 1 is bound tw":           func(b *Builder) { l := b.NewLabel(); b.BindAddress(l, 0); b.Bind(l) },
		"more than 16 bits":                     func(b *Builder) { b.BindAddress(b.NewLabel(), 1<<16) },
		"4 or 8 bytes, not 3":                   func(b *Builder) { l := b.NewLabel(); b.Delta(3, l, l) },
		"section -1":                            func(b *Builder) { b.Section(-1) },
		"item 2: section 1 starts inside":       func(b *Builder) { b.Lock(); b.Section(1); b.Unlock() },
		"item 2: label 1 is not boun":           func(b *Builder) { b.Section(1); b.Pointer(b.NewLabel()); b.Section(0); b.Nop(1) },
		"bundle size 8":                         func(b *Builder) { b.Reset(b.e, Options{Bundle: 8}) },
		"unknown JCC padding":                   func(b *Builder) { b.Reset(b.e, Options{JCC: 3}) },
		"encoder is nil": func(b *Builder) {
			b.Reset(nil, Options{})
			b.Op(0xfc)
			b.Patch(1)
			b.IACAStart()
			b.LoadAddress(9, 1)
			b.Pointer(1)
			b.BindAddress(1, 0)
		},
	} {
		b := newBuilder(t, encoder.Mode16, Options{})
		add(b)
		code, err := b.Build()
		if code != nil || !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, ErrNoFit) != strings.Contains(want, "does not fit") {
			t.Errorf("got % x, %v; want an error with %q", code, err, want)
		}
	}
}

// The protocol loads only RAX.
func TestConditionsAndRegisters(t *testing.T) {
	b := newBuilder(t, encoder.Mode64, Options{})
	l := b.NewLabel()
	b.Bind(l)
	b.JumpIf(Greater, l)
	b.LoadAddress(13, l)
	b.Nop(128)
	b.JumpIf(Below, l)
	code, err := b.Build()
	if got := hex.EncodeToString(code); err != nil || !strings.HasPrefix(got, "7ffe4c8d2df7ffffff") || !strings.HasSuffix(got, "0f8271ffffff") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBuildAgain(t *testing.T) {
	b := newBuilder(t, encoder.Mode64, Options{Base: 29, JCC: JCCPrefixes})
	l := b.NewLabel()
	b.Op(0xfc)
	b.Bind(l)
	b.Jump(l)
	first, _ := b.Build()
	if address, known := b.Address(l); address != 32 || !known {
		t.Errorf("the label is at %d, %t; want 32", address, known)
	}
	b.Op(0xfc)
	if _, known := b.Address(l); known {
		t.Error("an address is known before Build")
	}
	if second, err := b.Build(); fmt.Sprintf("%x %x %v", first, second, err) != "2e2efcebfe 2e2efcebfefc <nil>" {
		t.Errorf("got %x, then %x, %v", first, second, err)
	}
}

// chain adds about n items, in which each jump just reaches over the next one while
// that is short. So if the last must grow, all must, from the last to the first.
func chain(b *Builder, n int, grow bool) (jumps int) {
	filler := bytes.Repeat([]byte{0xfc}, 125)
	earlier := b.NewLabel()
	for ; jumps < n/3; jumps++ {
		next := b.NewLabel()
		b.Jump(next)
		b.Bind(earlier)
		b.Data(filler...)
		earlier = next
	}
	b.Nop(2)
	if grow {
		b.Nop(1)
	}
	b.Bind(earlier)
	return jumps
}

func TestAChainGrowsOnlyIfItMust(t *testing.T) {
	for grow, jumpLen := range map[bool]int{false: 2, true: 5} {
		b := newBuilder(t, encoder.Mode64, Options{})
		jumps := chain(b, 100_000, grow)
		if code, err := b.Build(); err != nil || len(code)/jumps != 125+jumpLen || len(code)%jumps > 3 {
			t.Errorf("grow %t: %d jumps give %d bytes, %v", grow, jumps, len(code), err)
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	for _, shape := range []struct {
		name    string
		options Options
		add     func(*Builder, int)
	}{
		{"loops", Options{JCC: JCCPrefixes}, func(b *Builder, n int) {
			for range n / 5 {
				l := b.NewLabel()
				b.AlignMax(16, 7)
				b.Bind(l)
				b.Op(0x48, 0x8b, 0x45, 0x08)
				b.Op(0x48, 0x39, 0xc8)
				b.JumpIf(NotEqual, l)
			}
		}},
		{"chain", Options{}, func(b *Builder, n int) { chain(b, n, true) }},
		{"chain-jcc", Options{JCC: JCCNops}, func(b *Builder, n int) { chain(b, n, true) }},
		{"leb-chain", Options{}, func(b *Builder, n int) { lebChain(b, n/3) }},
		{"sections", Options{}, func(b *Builder, n int) {
			for i := range n / 2 {
				b.Section(i * 7 % 16)
				b.Op(0xfc)
			}
		}},
		{"all-grow", Options{}, func(b *Builder, n int) { // the most going back: 64 jumps wait at every item
			end := b.NewLabel()
			for range n {
				b.Jump(end)
			}
			b.Bind(end)
		}},
	} {
		for _, n := range []int{1000, 100_000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				layout := newBuilder(b, encoder.Mode64, shape.options)
				shape.add(layout, n) // A short run would otherwise mostly time the first growth of the slices.
				for b.Loop() {
					layout.Reset(layout.e, shape.options)
					shape.add(layout, n)
					if _, err := layout.Build(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/item")
			})
		}
	}
}

package fuzz

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// run is what a target does with its arguments.
func (h *harness) run(target string, args []any) error {
	switch c, _ := fuzzcase.Decode(target, args); target {
	case fuzzcase.IsNopTarget:
		return h.predicate(c)
	case fuzzcase.DecodersTarget:
		return h.decoders(c)
	case fuzzcase.IACATarget:
		return h.marks(args[0].(uint8), args[1].(uint8), args[2].([]byte), args[3].([]byte))
	case fuzzcase.ProgramTarget:
		return h.program(fuzzcase.NewProgram(args[0].(uint8), args[1].(uint8), args[2].([]byte)))
	case fuzzcase.LayoutTarget:
		return h.layout(c)
	default:
		return h.padding(c)
	}
}

func asking(change func(*layout.Request)) func(*harness) {
	return func(h *harness) {
		h.append = func(code []byte, e *encoder.Encoder, r layout.Request) []byte {
			change(&r)
			return reference.Append(code, e, r)
		}
	}
}

// after lets spoil change the whole buffer, in which the padding begins at start.
func after(spoil func(code []byte, start int)) func(*harness) {
	return func(h *harness) {
		h.append = func(code []byte, e *encoder.Encoder, r layout.Request) []byte {
			longer := reference.Append(code, e, r)
			spoil(longer, len(code))
			return longer
		}
	}
}

func replacing(right, wrong string) func(*harness) {
	return after(func(code []byte, start int) {
		copy(code[start:], bytes.ReplaceAll(code[start:], []byte(right), []byte(wrong)))
	})
}

// building lets change spoil the items on their way to the builder.
func building(change func([]layout.Item) []layout.Item) func(*harness) {
	return func(h *harness) {
		h.build = func(e *encoder.Encoder, base uint64, items []layout.Item) ([]byte, error) {
			return new(reference.Layouts).Build(e, base, change(slices.Clone(items)))
		}
	}
}

func without(kinds ...*layout.Kind) func(*harness) {
	return building(func(items []layout.Item) []layout.Item {
		return slices.DeleteFunc(items, func(it layout.Item) bool { return slices.Contains(kinds, it.Kind) })
	})
}

// longer is x86asm with a fault that no list knows.
type longer struct{ oracle.Oracle }

func (o longer) Judge(batch oracle.Batch, out []oracle.Result) error {
	err := o.Oracle.Judge(batch, out)
	for i := range out {
		if out[i].Status == oracle.Accepted {
			out[i].Length++
		}
	}
	return err
}

func TestEachTargetCatchesPlantedFaults(t *testing.T) {
	likeV8 := func(h *harness) {
		h.isNop = func(code []byte, _ encoder.Mode) bool {
			rest := string(bytes.TrimLeft(code, "\x66"))
			return strings.HasPrefix(rest, "\x90") || strings.HasPrefix(rest, "\x0f\x1f")
		}
	}
	badDecoder := func(h *harness) { h.census = newHarness([]oracle.Oracle{longer{xarch.New()}}).census }
	changesEarlierByte := after(func(code []byte, start int) {
		if start > 0 {
			code[start-1]++
		}
	})
	labelsFirst := building(func(items []layout.Item) []layout.Item {
		for i := 1; i < len(items); i++ {
			if items[i].Kind == layout.LabelItem && items[i-1].Kind == layout.OpItem {
				items[i-1], items[i] = items[i], items[i-1]
			}
		}
		return items
	})
	sound, all := newHarness(openOracles()), allSeeds()
	for _, fault := range []struct {
		target, want string
		plant        func(*harness)
	}{
		{"FuzzNop", "exact-length", asking(func(r *layout.Request) { r.Length &= 0xff })},
		{"FuzzNop", "no-effect", replacing("\x0f\x1f\x00", "\x8d\x76\x00")},
		{"FuzzNop", "the vector", replacing("\x0f\x1f\x00", "\x66\x66\x90")},
		{"FuzzNop", "MaxNopLen", replacing("\x0f\x1f\x40\x00", "\x66\x90\x90\x90")},
		{"FuzzNop", "before the padding", changesEarlierByte},
		{"FuzzNop", "past the result", after(func(code []byte, _ int) { clear(code[len(code):cap(code)]) })},
		{"FuzzNop", "with Fill", func(h *harness) { h.fill = func(e *encoder.Encoder, buf []byte) { e.Fill(buf[:len(buf)&^1]) } }},
		{"FuzzNop", "allocates", func(h *harness) {
			h.append = func(code []byte, e *encoder.Encoder, r layout.Request) []byte {
				return reference.Append(slices.Clip(code), e, r)
			}
		}},
		{"FuzzAlign", "exact-length", asking(func(r *layout.Request) { r.Pos = min(r.Pos, 1<<31) })},
		{"FuzzAlign", "trap-padding", replacing("\xf4", "\x90")},
		{"FuzzAlign", "trap-padding", func(h *harness) {
			h.function = func(e *encoder.Encoder, code []byte, pos uint64) []byte { return e.AppendAlign(code, pos, 32) }
		}},
		{"FuzzBundle", "jcc", asking(func(r *layout.Request) {
			if r.Op == layout.JCC {
				r.Op, r.Boundary = layout.Bundle, 32
			}
		})},
		{"FuzzBundle", "bundle-crossing", asking(func(r *layout.Request) {
			if r.Op == layout.BundleEnd {
				r.Op, r.Pos = layout.Align, r.Pos+uint64(r.Length)
			}
		})},
		{"FuzzBundle", "exact-length", func(h *harness) {
			h.padToEnd = func(e *encoder.Encoder, code []byte, pos uint64, size int) []byte {
				return e.AppendAlign(code, pos, size/2)
			}
		}},
		{"FuzzIsNop", "IsNop is", likeV8},
		{"FuzzIsNop", "NopLen", func(h *harness) {
			h.nopLen = func(code []byte, mode encoder.Mode) int { return min(9, encoder.NopLen(code, mode)) }
		}},
		{"FuzzIsNop", "NopRunLen", func(h *harness) {
			h.nopRunLen = func(code []byte, mode encoder.Mode) int {
				return encoder.NopRunLen(bytes.ReplaceAll(code, []byte{0x90, 0x97}, []byte{0x90, 0x90}), mode)
			}
		}},
		{"FuzzIACA", "mark-bytes", replacing("\x64\x67", "\x67\x64")},
		{"FuzzIACA", "SSC", func(h *harness) {
			h.sscMark = func(code []byte, tag uint32) []byte { return encoder.AppendSSCMark(code, tag&0xffff) }
		}},
		{"FuzzIACA", "FindMarks", func(h *harness) {
			h.findMarks = func(code []byte) []encoder.Mark {
				return slices.DeleteFunc(encoder.FindMarks(code), func(m encoder.Mark) bool { return m.Offset == 0 })
			}
		}},
		{"FuzzDecoders", "IsNop is", likeV8},
		{"FuzzDecoders", "same-boundaries", badDecoder},
		{"FuzzProgram", "same-boundaries", badDecoder},
		{"FuzzProgram", "item-order", changesEarlierByte},
		{"FuzzProgram", "whole-instructions", replacing("\x0f\x1f\x00", "\x0f\x1f\x80")},
		{"FuzzLayout", "same-boundaries", badDecoder},
		{"FuzzLayout", "branch-target", labelsFirst},
		{"FuzzLayout", "jcc-erratum", without(layout.JCCItem)},
		{"FuzzLayout", "bundle-crossing", without(layout.BundlesItem)},
		{"FuzzLayout", "locked-group", without(layout.LockItem, layout.UnlockItem)},
		{"FuzzLayout", "for no reason", func(h *harness) { h.build = (&reference.Layouts{JCC: builder.JCCNops}).Build }},
		{"FuzzLayout", "does not fit", func(h *harness) {
			h.build = func(*encoder.Encoder, uint64, []layout.Item) ([]byte, error) { return nil, builder.ErrNoFit }
		}},
	} {
		h := newHarness(openOracles())
		fault.plant(h)
		if !slices.ContainsFunc(all[fault.target], func(args []any) bool {
			err := h.run(fault.target, args)
			return err != nil && strings.Contains(err.Error(), fault.want) && sound.run(fault.target, args) == nil
		}) {
			t.Errorf("no seed of %s fails with %q", fault.target, fault.want)
		}
	}
}

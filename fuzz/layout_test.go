package fuzz

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/encoder/builder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// layout holds the builder to the rules, and to its own promises where those go further.
func (h *harness) layout(c fuzzcase.Case) error {
	e, r := encoderFor(c), c.Requests[0]
	code, err := h.build(e, r.Pos, r.Items)
	switch {
	case err == nil:
		err = h.laidOut(r, code)
	case errors.Is(err, builder.ErrNoFit) && mayNotFit(e, r.Pos, r.Items):
		return nil
	case errors.Is(err, builder.ErrOutOfRange) && h.judge.Reply(r, layout.Reply{Status: layout.Error}) == nil:
		return nil
	}
	if err != nil {
		return fmt.Errorf("style %s: %w", c.Style, failure(r, code, err))
	}
	return nil
}

// mayNotFit reports whether the builder has a reason to refuse valid items.
func mayNotFit(e *encoder.Encoder, base uint64, items []layout.Item) bool {
	jcc, bundles := layout.Has(items, layout.JCCItem), layout.Has(items, layout.BundlesItem)
	most, shadows, locked := 0, 0, false
	for _, it := range items {
		locked = it.Kind == layout.LockItem || locked && it.Kind != layout.UnlockItem
		if bundles && (locked || shadows > 0) && leavesTheLayout(it, items) {
			return true // A far branch can fill a bundle alone, so it may have no room beside what must stay with it.
		}
		most += it.MostBytes() + 2*max(items[0].Boundary, items[min(1, len(items)-1)].Boundary, layout.JCCWindow)
		if inst := model.Decode([]byte(it.Code), oracle.Mode(e.Mode())); it.Kind == layout.OpItem && (inst.Is(0, 0xfb) || inst.Is(0, 0x17) || inst.Is(0, 0x8e) || inst.Is(1, 0xb2)) {
			shadows++
		} else if it.Kind == layout.PatchItem && it.N > e.MaxNopLen() {
			return true
		}
	}
	nearTheEnd := uint64(most) > uint64(1)<<e.Mode()-1-base
	mayGrow := jcc || bundles || layout.Has(items, layout.ExternItem) // by padding, or by a far form
	return jcc && layout.Has(items, layout.LockItem) || bundles && shadows > 1 || mayGrow && nearTheEnd
}

func leavesTheLayout(branch layout.Item, items []layout.Item) bool {
	return branch.Kind.Branches() && slices.ContainsFunc(items, func(it layout.Item) bool { return it.Kind == layout.ExternItem && it.N == branch.N })
}

// laidOut judges a layout's code, and has the oracles confirm where each of its instructions ends.
func (h *harness) laidOut(r layout.Request, code []byte) error {
	if err := h.reply(r, code); err != nil {
		return err
	}
	image := h.judge.Image()
	jcc, bundles := layout.Has(image.Items, layout.JCCItem), layout.Has(image.Items, layout.BundlesItem)
	for _, span := range image.Spans {
		if (span.Part.Own || span.Part.Unprefixed != nil) && !jcc && !bundles {
			return fmt.Errorf("it adds padding at offset %d, for no reason", span.At)
		}
		// A mark has several instructions. So may a branch that goes far, with a pointer among them.
		several := span.Role == layout.Marker || span.Part.Kind.Branches()
		for at := span.At; at < span.End && (span.Role == layout.Instruction || several); {
			if at == span.DataAt && span.DataEnd > at {
				at = span.DataEnd
				continue
			}
			inst := model.Decode(code[at:], r.Mode) // with the code that follows
			length := int(inst.Length)
			h.census.Meet(code[at:at+length], &inst, 1)
			switch {
			case length == 0, at+length > span.End, at+length < span.End && !several:
				return fmt.Errorf("%s at offset %d is lost: [% .15X] is %s", span.Part.Item, at, code[at:], inst.Result)
			case jcc && inst.Flow() != model.Straight && int((r.Pos+uint64(at))%layout.JCCWindow)+length >= layout.JCCWindow:
				return fmt.Errorf("%s at offset %d is not padded, which the rules excuse and the builder does not", span.Part.Item, at)
			}
			at += length
		}
	}
	return h.census.Vet(panel.MeasuredOnTrial)
}

// program has the encoder alone assemble into one buffer, and judges that as a layout.
func (h *harness) program(p fuzzcase.Program) error {
	e := encoderFor(p.Case)
	kinds := map[layout.Op]*layout.Kind{layout.Trap: layout.TrapItem, layout.IACAStart: layout.IACAStartItem, layout.IACAEnd: layout.IACAEndItem}
	var code []byte
	var items []layout.Item
	for _, step := range p.Steps {
		code = h.append(code, e, step.Request)
		it := layout.Item{Kind: layout.NopItem, N: step.Request.RightLength()}
		if kind, ok := kinds[step.Request.Op]; ok {
			it = layout.Item{Kind: kind, Boundary: step.Request.Boundary}
		}
		items = append(items, it)
		for _, instruction := range step.Group {
			code, items = append(code, instruction...), append(items, layout.Item{Kind: layout.OpItem, Code: string(instruction)})
		}
	}
	r := layout.NewLayout(p.Mode, p.Base, items)
	if err := failure(r, code, h.laidOut(r, code)); err != nil {
		return fmt.Errorf("style %s: %w", p.Style, err)
	}
	return nil
}

package assembler

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A tool is blamed only for what its source told it. This file finds the cases that the source cannot tell in full.

// linesIn returns the lines of the kinds that the tool has in a mode.
func (a *assembler) linesIn(mode oracle.Mode) lines {
	all := a.syntax.lines(mode)
	for _, kind := range a.lacks {
		delete(all, kind)
	}
	return all
}

// hasLine reports whether the tool has a line that means the item.
func (a *assembler) hasLine(e *entry, it *layout.Item) bool {
	_, has := a.lines[e.Mode/32][it.Kind]
	return has && (a.cannot == nil || !a.cannot(e, it))
}

// unsayable returns the kind of the first item that the tool cannot be told where it stands, or nil.
func (a *assembler) unsayable(e *entry) *layout.Kind {
	c := &e.asked
	// A tool keeps only mnemonics off a boundary: an instruction that has no spelling is data to it.
	needsMnemonics := c.Bundle != 0 || c.JCC || a.jcc && a.alignsBranches
	locked := false
	for i := range c.Items {
		it := &c.Items[i]
		var can bool
		switch it.Kind {
		case layout.DataItem:
			can = !locked
		case layout.OpItem: // the switch for the erratum aligns only direct jumps
			can = !needsMnemonics || a.spelled(c.Mode)[it.Code] != "" && (!c.JCC || isStraight(it, c.Mode))
		default:
			can = a.hasLine(e, it) && a.honours(c, i, locked)
		}
		if !can {
			return it.Kind
		}
		locked = it.Kind == layout.LockItem || locked && it.Kind != layout.UnlockItem
	}
	if a.onePass {
		return needsSecondPass(c.Items)
	}
	return nil
}

// needsSecondPass returns the kind of the first item that a tool of one pass cannot resolve, or nil.
func needsSecondPass(items []layout.Item) *layout.Kind {
	bound, used := map[int]bool{}, map[int]bool{}
	for i := range items {
		switch it := &items[i]; {
		case it.Kind == layout.ExternItem && used[it.N],
			it.Kind == layout.DeltaItem && (!bound[it.N] || !bound[it.Minus]),
			(it.Kind == layout.LoopItem || it.Kind == layout.JcxzItem) && !bound[it.N]:
			return it.Kind
		case it.Kind.Binds:
			bound[it.N] = true
		case it.Kind.UsesLabel():
			used[it.N] = true
		}
	}
	return nil
}

// honours reports whether the line of item i promises all that the item means among the others.
func (a *assembler) honours(c *layout.Case, i int, locked bool) bool {
	switch it := &c.Items[i]; {
	case it.Kind == layout.BundlesItem:
		return !a.jcc || !a.bundlesStopJCC
	case it.Kind == layout.JCCItem:
		return a.padsForJCC && (c.Bundle == 0 || !a.bundlesStopJCC)
	case it.Kind == layout.CallItem, it.Kind == layout.LoopItem, it.Kind == layout.JcxzItem:
		return !c.JCC
	case it.Kind == layout.LockItem: // the directive forbids only the padding of bundles
		return c.Bundle != 0 && !a.alignsBranches && c.Items[i+1].Kind != layout.UnlockItem
	case it.Kind.Pads() && !c.Bare: // a padding that may cross a bundle is asked alone, in the bundled context
		mayCross := c.Bundle != 0 && (it.Kind == layout.NopItem || it.Boundary > c.Bundle)
		return !mayCross && !locked
	}
	return !locked || c.Items[i].Kind.Role != layout.Data || c.Items[i].Kind.Size == nil // only instructions count in a group
}

func isStraight(op *layout.Item, mode oracle.Mode) bool {
	inst := model.Decode([]byte(op.Code), mode)
	return inst.Flow() == model.Straight
}

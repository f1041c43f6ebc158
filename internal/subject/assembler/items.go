package assembler

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// itemFor has the item that asks for the padding of an operation. The others get OpItem, which has no line.
var itemFor = map[layout.Op]*layout.Kind{layout.Nop: layout.NopItem, layout.Align: layout.AlignItem, layout.Trap: layout.TrapItem}

// pad returns the source that asks for a padding and for the code after it, or nothing if the tool does not offer that.
func (d *driver) pad(r layout.Request) code {
	if isBundle(r.Op) && d.group != nil {
		return d.group(r)
	}
	it := layout.Item{Kind: itemFor[r.Op], N: r.Length, Boundary: r.Boundary}
	if line := d.line(it, r.Mode); line != "" {
		return code{string(expand(make([]byte, 0, 32), line, it)) + d.syntax.hlt, hltByte}
	}
	return code{}
}

// line returns the form of the line for an item, or "" if it has none.
func (d *driver) line(it layout.Item, mode oracle.Mode) string {
	switch {
	case d.lacks != nil && d.lacks(it):
		return ""
	case it.Kind == layout.AddrItem:
		return d.syntax.addr[mode]
	}
	return d.syntax.items[it.Kind]
}

func expand(dst []byte, line string, it layout.Item) []byte {
	for i := range len(line) {
		switch line[i] {
		case '#':
			dst = strconv.AppendInt(dst, int64(it.N), 10)
		case '@':
			dst = strconv.AppendInt(dst, int64(it.Boundary), 10)
		case '^':
			dst = strconv.AppendInt(dst, int64(log2(it.Boundary)), 10)
		default:
			dst = append(dst, line[i])
		}
	}
	return dst
}

// appendItems writes a layout whose labels are numbered from first, and returns the number after its last.
func (a *assembler) appendItems(dst []byte, e *entry, first int) (_ []byte, next int) {
	next, spellings := first, a.spelled(e.Mode)
	for i, it := range e.items {
		if it.Kind == layout.JmpItem && i > 0 && e.items[i-1].Kind == layout.LabelItem {
			dst = append(dst, a.syntax.unthread...)
		}
		if it.Kind == layout.LabelItem || it.Kind.UsesLabel() {
			it.N += first
			next = max(next, it.N+1)
		}
		if it.Kind == layout.OpItem {
			if line := spellings[it.Code]; line != "" {
				dst = append(append(dst, line...), '\n')
				continue
			}
		}
		dst = expand(a.syntax.appendData(dst, it.Code), a.line(it, e.Mode), it)
	}
	return dst, next
}

// appendNumber writes a line of data: its start, and the value in hex.
func appendNumber(dst []byte, start string, value uint64) []byte {
	return append(strconv.AppendUint(append(append(dst, start...), "0x"...), value, 16), '\n')
}

func (s *syntax) appendData(dst []byte, data string) []byte {
	for data != "" {
		run := 1
		for run < len(data) && data[run] == data[0] {
			run++
		}
		if run > 2 {
			dst, data = append(dst, s.fill(run, data[0])...), data[run:]
		} else {
			dst, data = appendNumber(dst, s.byteData, uint64(data[0])), data[1:]
		}
	}
	return dst
}

// canLayOut reports whether the tool can be told all that a layout means. If not, the excuse says why.
func (a *assembler) canLayOut(e *entry) bool {
	bundle, jcc, locked := e.setting.bundleSize, false, false
	mustSee := bundle != 0 || a.jcc && len(a.branchFlags()) > 0 // each instruction, or it cannot pad rightly
	for i, it := range e.items {
		var can bool
		switch it.Kind {
		case layout.BundlesItem:
			can = a.syntax.bundles != nil && (!a.jcc || !a.bundlesStopJCC)
		case layout.JCCItem:
			jcc, can = true, (bundle == 0 || !a.bundlesStopJCC) && slices.Equal(a.branchFlags(), []string{a.jccFlag})
		case layout.DataItem:
			can = !locked
		case layout.OpItem: // one with no spelling is data to the tool, and the switch aligns only direct jumps
			can = !mustSee && !jcc || a.spelled(e.Mode)[it.Code] != "" && (!jcc || isStraight(it, e.Mode))
		case layout.CallItem:
			can = !jcc && a.line(it, e.Mode) != ""
		case layout.AddrItem:
			can = a.line(it, e.Mode) != "" && (e.Mode == oracle.Mode64 || e.Pos >= uint64(leadSize))
		case layout.LockItem: // it forbids only the padding of bundles
			locked, can = true, bundle != 0 && len(a.branchFlags()) == 0 && e.items[i+1].Kind != layout.UnlockItem
		case layout.UnlockItem:
			locked, can = false, true
		default: // a padding that may cross a bundle is asked in the bundled context
			crosses := bundle != 0 && (it.Kind == layout.NopItem || it.Boundary > bundle)
			can = a.line(it, e.Mode) != "" && !crosses && (!locked || !it.Kind.Pads())
		}
		if !can {
			a.excuse = "it has no way to say " + it.Kind.String() + " here"
			return false
		}
	}
	return true
}

func isStraight(op layout.Item, mode oracle.Mode) bool {
	inst := model.Decode([]byte(op.Code), mode)
	return inst.Flow() == model.Straight
}

// branchFlags returns the switches that make the tool align branches, or choose which.
func (a *assembler) branchFlags() []string {
	return slices.DeleteFunc(a.allFlags(), func(flag string) bool {
		return !strings.Contains(flag, "branch") || strings.Contains(flag, "prefix-size")
	})
}

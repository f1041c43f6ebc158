package scan

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// longestStyledRun is the longest run that is matched against the styles.
const longestStyledRun = 64

// toolchains says who is known to write a style by default.
var toolchains = map[string]string{
	"llvm10": "LLVM, GNU ld", "llvm11": "GNU as", "llvm15": "LLVM", "intel": "Go, V8 x64", "lea": "GNU as", "lea7": "GNU as",
}

// lea7 is the 32-bit table of GNU as 2.40, which some options also select in 64-bit code.
var lea7 = &rules.Style{Name: "lea7", Answer: func(r layout.Request) layout.Reply {
	table := [...]string{
		"", "\x90", "\x66\x90", "\x8d\x76\x00", "\x8d\x74\x26\x00", "\x8d\x74\x26\x00\x90",
		"\x8d\xb6\x00\x00\x00\x00", "\x8d\xb4\x26\x00\x00\x00\x00",
	}
	if r.Mode == oracle.Mode16 {
		return layout.Reply{Status: layout.Skip}
	}
	return layout.Reply{Code: []byte(strings.Repeat(table[7], r.Length/7) + table[r.Length%7])}
}}

// A styleSet has a bit for each style.
type styleSet uint64

// A styleIndex has the styles that write each run in each mode.
type styleIndex struct {
	styles  []*rules.Style
	writers map[oracle.Mode]map[string]styleSet
}

// newStyleIndex asks all its questions at once, since the workers cannot share a style's Answer.
func newStyleIndex(styles []*rules.Style) *styleIndex {
	x := &styleIndex{append(slices.Clone(styles), lea7), map[oracle.Mode]map[string]styleSet{16: {}, 32: {}, 64: {}}}
	for mode, writers := range x.writers {
		for i, style := range x.styles {
			for n := 1; n <= longestStyledRun; n++ {
				padding := style.Answer(layout.Request{Op: layout.Nop, Mode: mode, Length: n}).Code
				writers[string(padding)] |= 1 << i
				writers[string(remainderFirst(padding, mode))] |= 1 << i
			}
		}
	}
	return x
}

// remainderFirst reverses the instructions, to give the order of later releases of GNU as.
func remainderFirst(padding []byte, mode oracle.Mode) []byte {
	var parts [][]byte
	for len(padding) > 0 {
		n := max(1, model.Decode(padding, mode).Length)
		parts, padding = append(parts, padding[:n]), padding[n:]
	}
	slices.Reverse(parts)
	return bytes.Join(parts, nil)
}

// name gives the style that explains most of the padding, then the one that
// explains most of the rest, and so on: a program is the work of several tools.
// Styles that the padding does not tell apart are joined by "or".
func (x *styleIndex) name(unexplained map[styleSet]int64) []string {
	const leastShare = 50 // a style must explain 1 byte in this many
	var total int64
	for _, size := range unexplained {
		total += size
	}
	var names []string
	for {
		scores := make([]int64, len(x.styles))
		for set, size := range unexplained {
			for i := range scores {
				scores[i] += size * int64(set>>i&1)
			}
		}
		best := slices.Max(scores)
		if best == 0 || best*leastShare < total {
			return names
		}
		var tied []string
		for i, score := range scores {
			if score == best {
				tied = append(tied, x.styles[i].Name)
			}
		}
		name := strings.Join(tied, " or ")
		if tools := toolchains[name]; tools != "" {
			name += " (" + tools + ")"
		}
		names = append(names, name)
		chosen := styleSet(1) << slices.Index(scores, best)
		maps.DeleteFunc(unexplained, func(set styleSet, _ int64) bool { return set&chosen != 0 })
	}
}

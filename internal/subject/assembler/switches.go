package assembler

import (
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// effects are what the flags of the user and of the variant make a tool do.
type effects struct {
	format         *format // or nil for the usual one
	alignsBranches bool    // it adds padding of its own before some branches
	padsForJCC     bool    // that is just the padding for the JCC erratum
}

func (d *driver) effectsOf(flags []string) (s effects) {
	// These flags make a tool align branches, or choose which.
	branchFlags := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool {
		return !strings.HasPrefix(flag, "-") || !strings.Contains(flag, "branch") || strings.Contains(flag, "prefix-size")
	})
	s.alignsBranches = d.jccFlag != "" && len(branchFlags) > 0
	s.padsForJCC = slices.Equal(branchFlags, []string{d.jccFlag})
	for _, f := range d.formats {
		if f.chosenBy.MatchString(strings.Join(flags, " ")) {
			s.format = f
		}
	}
	return s
}

// PolicyOf returns the policy to judge an assembler by, which must come from Open.
func PolicyOf(s subject.Subject) layout.Policy { return s.(*assembler).policy() }

// policy says where the tool may add NOPs that were not asked for. A switch that aligns branches gives OwnPadding
// and not JCC, since it leaves some branches alone and may keep the others off any boundary.
// The switches that pad with prefixes alone need neither: any assembler may add harmless prefixes.
func (a *assembler) policy() layout.Policy {
	return layout.Policy{JCC: a.jcc, OwnPadding: a.alignsBranches}
}

// padsWithPrefixes reports the switch with which llvm-mc may change any instruction before a padding.
func padsWithPrefixes(flags []string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return strings.Contains(flag, "pad-max-prefix-size") })
}

// formatCannotAlign reports whether the entry asks for an alignment that the object file has no way to record.
func (a *assembler) formatCannotAlign(e *entry) bool {
	return a.format != nil && a.format.maxAlignment != 0 && e.boundary > a.format.maxAlignment
}

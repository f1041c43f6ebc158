package rules

import (
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// PrefixPadding is broken by prefixes that were added for their length, and do more.
var PrefixPadding = &Rule{Name: "prefix-padding",
	Doc:  "Prefixes that pad an instruction keep it valid and within 15 bytes, and leave its REX last. In a layout they change neither its segment, nor a size, nor CET tracking.",
	item: changedByPrefixes,
	span: func(s *step) *Violation {
		if !s.span.Prefixed {
			return nil
		}
		s.decode(s.Code[s.span.At:s.span.End])
		if why := PrefixHarm(s.code, &s.Inst); why != "" {
			return s.breaks(why, why)
		}
		return nil
	}}

// PrefixHarm says how the prefixes of an instruction break it, or is "".
// It goes by the bytes alone, so it knows only what no one would write on purpose.
func PrefixHarm(code []byte, in *model.Inst) string {
	switch {
	case in.Flaw == model.TooLong:
		return "is over 15 bytes with its prefixes, which faults"
	case in.HasPrefixThatVEXForbids():
		return "has a prefix that VEX, EVEX and XOP forbid, which faults"
	case in.Prefixes&model.StaleREX == 0 || in.Class == oracle.Nop:
		return ""
	}
	var rex byte
	for _, prefix := range code[:in.OpcodeAt] {
		if prefix&0xf0 == 0x40 {
			rex |= prefix
		} else if lost := rex &^ in.REX; IsSegment(prefix) && lost&0x0f != 0 || prefix == 0x66 && lost&rexW != 0 {
			return "has prefixes after its REX, which the CPU then ignores"
		}
	}
	return ""
}

// IsSegment reports a prefix of the kind that assemblers pad instructions with.
func IsSegment(prefix byte) bool { return prefix&0xe7 == 0x26 || prefix&0xfe == 0x64 }

package panel

import (
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// A Stance says whether a decoder's fault fails a run. A known divergence never
// does, and a conflict of the model with the CPU always does.
type Stance uint8

// The stances.
const (
	// Witnesses: something else is being judged, so the fault is advisory.
	Witnesses Stance = iota
	// OnTrial: the decoders are being judged.
	OnTrial
	// MeasuredOnTrial: nopdiff is. Of a release that the known list was not made from, nobody can tell which faults are news.
	MeasuredOnTrial
)

// excuses reports whether a member's new fault under a rule is only advisory.
func (s Stance) excuses(m *member, rule string, list *known.List) bool {
	return m.trial == nil && BlamesDecoder(rule) && (s == Witnesses || s == MeasuredOnTrial && !list.Covers(m.info))
}

// BlamesDecoder reports whether a finding of this rule is a decoder's fault.
func BlamesDecoder(rule string) bool {
	return rule == rules.SameBoundaries.Name || rule == rules.SameMeaning.Name || rule == rules.DecoderCrash.Name
}

package model

import (
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// Claims is the extensions that a decoder claims to know: APX, MPX and the
// other assigned hints. One that knows none may take all hints for NOPs and
// refuse APX, as an older CPU does. A claim holds it to a CPU with the extension on.
//
// It claims APX by accepting a REX2. It claims a hint's extension by naming one
// of its instructions, or by saying that one has an effect. It is asked when that
// first matters, once for each mode.
type Claims struct {
	Decoder oracle.Oracle

	// Err is set if the decoder broke when it was asked.
	Err error

	features [3]uint16 // by mode/32; bit 0 says that it was asked
}

// Depart is [oracle.Depart], with the truth about an instruction fitted to the decoder's claims.
func (c *Claims) Depart(in *Inst, truth, answer *oracle.Result) oracle.Departure {
	switch {
	case truth.Status != oracle.Accepted:
	case answer.Status == oracle.Refused:
		if in.isMPX() && (in.lacksBoundRegister() || in.lacksBoundAddress()) {
			truth = &faults // as it does once MPX is on; a decoder that gives only lengths cannot claim that
		} else if in.Prefixes&REX2 != 0 && !in.prefetchesRegister() && c.has(apx, in.Mode) { // AMD refuses that one anyway
			withAPX, _ := truth.Answers()
			truth = &withAPX
		}
	case truth.Class == oracle.Hint && c.seesMeaning(in, answer):
		acting := *truth
		acting.Class, truth = oracle.Other, &acting
	}
	return oracle.Depart(*truth, *answer)
}

// seesMeaning reports whether an answer on a hint is to be held to a CPU on which the hint acts.
func (c *Claims) seesMeaning(in *Inst, answer *oracle.Result) bool {
	name, f := in.hint()
	if answer.Class == oracle.Nop {
		return f != noFeature && c.has(f, in.Mode)
	}
	// An effect that was seen is wrong, since what runs has every extension off.
	// PAUSE has none on any CPU, unless its B bits may make it an exchange.
	return answer.Class == oracle.Other && answer.Effect == 0 && name != "" && (f != pause || in.extend(0, rexB) != 0)
}

// A probe is an instruction by which a decoder claims a feature.
type probe struct {
	feature    feature
	word, code string
}

var probes = []probe{
	{pause, "pause", "\xf3\x90"},
	{prefetchSSE, "prefetch", "\x0f\x18\x00"},
	{prefetchSSE, "prefetch", "\x0f\x18\x08"},
	{prefetch3DNow, "prefetch", "\x0f\x0d\x00"},
	{prefetch3DNow, "prefetch", "\x0f\x0d\x08"},
	{prefetchWT1, "prefetchwt1", "\x0f\x0d\x10"},
	{prefetchRST2, "prefetchrst2", "\x0f\x18\x20"},
	{prefetchIT, "prefetchit", "\x0f\x18\x35\x00\x00\x00\x00"},
	{prefetchIT, "prefetchit", "\x0f\x18\x3d\x00\x00\x00\x00"},
	{mpx, "bnd", "\x66\x0f\x1b\x00"},
	{mpx, "bnd", "\x67\x0f\x1a\x00"},
	{mpx, "bnd", "\xf3\x0f\x1a\x00"},
	{mpx, "bnd", "\xf2\xeb\x00"}, // MPX's prefix on a jump
	{cldemote, "cldemote", "\x0f\x1c\x00"},
	{branchTracking, "endbr", "\xf3\x0f\x1e\xfa"},
	{branchTracking, "endbr", "\xf3\x0f\x1e\xfb"},
	{shadowStack, "rdssp", "\xf3\x0f\x1e\xc8"},
	{shadowStack, "rdssp", "\xf3\x48\x0f\x1e\xc8"},
	{ibhf, "ibhf", "\xf3\x48\x0f\x1e\xf8"},
	{apx, "", "\xd5\x00\x90"},
	{apx, "", "\xd5\x58\x89\xc0"},
}

func (c *Claims) has(f feature, mode oracle.Mode) bool {
	features := &c.features[mode/32]
	if *features == 0 {
		*features = c.ask(mode) | 1
	}
	return *features>>f&1 != 0
}

func (c *Claims) ask(mode oracle.Mode) (features uint16) {
	inputs, answers := make([]oracle.Input, len(probes)), make([]oracle.Result, len(probes))
	for i, p := range probes {
		inputs[i] = oracle.NewInput([]byte(p.code))
	}
	if err := c.Decoder.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, answers); err != nil {
		c.Err = err
		return 0
	}
	for i, p := range probes {
		if features>>p.feature&1 == 0 && c.claims(p, mode, answers[i]) {
			features |= 1 << p.feature
		}
	}
	return features
}

func (c *Claims) claims(p probe, mode oracle.Mode, answer oracle.Result) bool {
	in := Decode([]byte(p.code), mode)
	switch {
	case answer.Status != oracle.Accepted, answer.Length != in.Length:
		return false
	case p.feature == apx:
		return true
	case in.Class == oracle.Hint && answer.Class == oracle.Other:
		return answer.Effect == 0 && p.feature != pause
	}
	return answer.Class == oracle.Hint && p.feature == pause ||
		strings.Contains(strings.ToLower(c.Decoder.Describe(mode, []byte(p.code))), p.word)
}

// Package rules names what nopdiff holds encoders, decoders and binaries to,
// and judges images by those rules.
package rules

import (
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// A Rule is one property. Its name is the same in flags, reports, vectors and docs.
// Its function returns nil, or how the rule is broken. It may assume the rules before it in All.
type Rule struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`            // what must hold, and why
	Note bool   `json:"note,omitempty"` // it is advice, which fails a run only on request

	// A pass calls these in this order. A rule sets those that it needs.
	reply       func(*pass) *Violation   // once, if the image is a reply to a request
	item        func(*step) *Violation   // on each span of a case, which has a Part
	span        func(*step) *Violation   // on each span
	padding     func(*step) *Violation   // on each instruction that execution meets in padding
	instruction func(*step) *Violation   // on those, and on each instruction that is no padding
	reference   func(*step) *Violation   // on the span of each item that refers to labels, once those have been read
	image       func(*pass) []*Violation // once, at the end

	// roles, if set, are the only ones of the spans that item and span are called on.
	roles []layout.Role
	// evenUnreached says that in a binary, padding which execution does not reach is held to the rule. For the others that is a note.
	evenUnreached bool
	// ofBinaries says that a note is on binaries alone. The other notes are on replies alone.
	ofBinaries bool
	// unasked says that a note is given even without Options.Advise, which is off for a linker since the other notes are about its assembler.
	unasked bool
}

// All lists every rule, in the order in which they are tried.
var All = []*Rule{
	TargetError, TargetCrash, TargetHang, IsNopAgreement,
	UnbrokenSequence, LoadableCode, SameEffect, BytesKept, LinkedAlignment, FallThrough, GapFill,
	MarkBytes, LeastLength, ExactLength,
	WholeInstructions, ValidEncoding, JumpTarget, NoEffect, CPUSupport, BundleCrossing, TrapPadding,
	ZeroFill, TrapFill, JumpIntoNop, BundleStart, JCCErratum, MarkPairing, ListedSite,
	PatchSite, LockedGroup, InterruptShadow, WholeTable, PrefixPadding, BranchTarget, ItemOrder, SectionAlignment,
	ExpectedStyle, ManyInstructions, ManyPrefixes, ProtectedSymbol, BranchHint, SkippedPatch, LongBranch, UnusedLabel, StrayBytes, ZeroGap, NotUnderstood,
	SameBoundaries, SameMeaning, DecoderCrash, ModelAgreesWithCPU, ReferenceIsNop, CorpusVector, LostCoverage, MinExamined,
}

// Names lists the rules, without the notes that are only for the other of binaries and replies.
func Names(ofBinaries bool) (names []string) {
	for _, rule := range All {
		if !rule.Note || rule.ofBinaries == ofBinaries {
			names = append(names, rule.Name)
		}
	}
	return names
}

// Named returns a rule, or nil.
func Named(name string) *Rule {
	if i := slices.IndexFunc(All, func(rule *Rule) bool { return rule.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// These rules are about no image. The panel holds oracles to the first five, in
// batches; replay holds nopdiff to the corpus, a report holds a run to its baseline, and scan a file to its least share.
var (
	SameBoundaries = &Rule{Name: "same-boundaries",
		Doc: "A decoder accepts what runs, refuses what faults, and gives the length that the CPU and the model give."}
	SameMeaning = &Rule{Name: "same-meaning",
		Doc: "A decoder hides no effect and invents none. A hint is no NOP to one that claims to know its extension."}
	DecoderCrash = &Rule{Name: "decoder-crash",
		Doc: "A decoder neither dies nor hangs, whatever the input."}
	ModelAgreesWithCPU = &Rule{Name: "model-cpu",
		Doc: "The CPU agrees with the model, and with the record of its vendor, on length, fault and change of state. A finding is a fault of nopdiff, or of the CPU or its emulator."}
	ReferenceIsNop = &Rule{Name: "reference-isnop",
		Doc: "The reference's IsNop is true exactly for the class nop, without APX."}
	CorpusVector = &Rule{Name: "corpus-vector",
		Doc: "Each vector of the corpus gives its recorded result."}
	LostCoverage = &Rule{Name: "lost-coverage",
		Doc: "With --baseline, what passed there is still judged: the target does not skip it."}
	MinExamined = &Rule{Name: "min-examined",
		Doc: "With --min-examined, scan examines at least that share of each file's code."}
)

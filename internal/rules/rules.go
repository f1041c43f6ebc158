// Package rules names what nopdiff holds encoders, decoders and binaries to,
// and judges an encoder's replies.
package rules

// A Rule is one property. Its name is the same in flags, reports, vectors and docs.
type Rule struct {
	Name string `json:"name"`
	Doc  string `json:"doc"` // what must hold, and why
}

// Rules for encoders.
var (
	ExactLength = Rule{"exact-length",
		"Padding has the length asked for, or takes the position to the boundary asked for."}
	LeastLength = Rule{"least-length",
		"Alignment and bundle padding is the least that does the job."}
	WholeInstructions = Rule{"whole-instructions",
		"The last instruction of padding ends with it. One that runs over swallows the code that follows."}
	ValidEncoding = Rule{"valid-encoding",
		"No instruction of padding faults on decoding: none has LOCK, is over 15 bytes, or does not exist."}
	NoEffect = Rule{"no-effect",
		"Execution meets only NOPs, forward jumps, and fillers that change nothing in this mode. Hints do not count: a CPU may give them a meaning."}
	JumpTarget = Rule{"jump-target",
		"A jump in padding goes forward, lands inside the padding or at its end, and keeps the whole instruction pointer on every CPU."}
	BundleCrossing = Rule{"bundle-crossing",
		"Where code is bundled, no instruction crosses a bundle boundary."}
	TrapPadding = Rule{"trap-padding",
		"Trap padding traps at whichever byte it is entered."}
	MarkBytes = Rule{"mark-bytes",
		"An IACA mark has the bytes that analysers look for: the plain, UD2 or MSVC form."}
	IsNopAgreement = Rule{"isnop-agreement",
		"IsNop is false for what has an effect, faults, traps or is an assigned hint, and true for 90 and each NOP that the same encoder emits."}
	CPUSupport = Rule{"cpu-support",
		"Every instruction runs on the CPU named with --cpu. Old ones lack 0F 1F, the hints or a prefetch."}
	ExpectedStyle = Rule{"expected-style",
		"The bytes are those of the style named with --expect."}
	TargetError = Rule{"target-error",
		"The encoder reports no error for a valid request."}
	TargetCrash = Rule{"target-crash",
		"The encoder does not exit, die or panic on a valid request, and ends with status 0."}
	TargetHang = Rule{"target-hang",
		"The encoder replies within --timeout."}
)

// LostCoverage holds a run to its baseline.
var LostCoverage = Rule{"lost-coverage",
	"With --baseline, what passed there is still judged: the target does not skip it."}

// Notes, which fail no run.
var (
	ManyInstructions = Rule{"many-instructions",
		"A note: padding runs more instructions than NOPs of up to 8 bytes would need."}
	ManyPrefixes = Rule{"many-prefixes",
		"A note: an instruction has more prefixes than the CPU named with --cpu decodes quickly."}
)

// Rules for oracles.
var (
	SameBoundaries = Rule{"same-boundaries",
		"A decoder accepts what runs, refuses what faults, and gives the length that the CPU and the model give."}
	SameMeaning = Rule{"same-meaning",
		"A decoder does not call an exchange a NOP, or a NOP or PAUSE an exchange."}
	DecoderCrash = Rule{"decoder-crash",
		"A decoder neither dies nor hangs, whatever the input."}
	ModelAgreesWithCPU = Rule{"model-cpu",
		"The model and the CPU agree on length, fault and change of state. A finding is a fault of nopdiff, or of the CPU or its emulator."}
	ReferenceIsNop = Rule{"reference-isnop",
		"The reference's IsNop is true exactly for the class nop."}
	CorpusVector = Rule{"corpus-vector",
		"Each vector of the corpus gives its recorded result."}
)

// Rules for binaries, which are also held to no-effect, valid-encoding, cpu-support and bundle-crossing.
var (
	ZeroFill = Rule{"zero-fill",
		"Execution does not fall into zero bytes, which are an ADD to memory."}
	JumpIntoNop = Rule{"jump-into-nop",
		"No direct jump lands in the middle of a NOP."}
	MarkPairing = Rule{"mark-pairing",
		"Each IACA start mark is followed by one end mark."}
	BundleStart = Rule{"bundle-start",
		"With --bundle, each function starts on a bundle boundary."}
	JCCErratum = Rule{"jcc-erratum",
		"With --jcc, no jump, call, return or fused compare and jump crosses or ends on a 32-byte boundary."}
)

// All lists every rule, in the order of the manual.
var All = func() []Rule {
	all := []Rule{ExactLength, LeastLength}
	for _, rule := range instructionRules {
		all = append(all, rule.Rule)
	}
	return append(all,
		TrapPadding, MarkBytes, IsNopAgreement, ExpectedStyle, TargetError, TargetCrash, TargetHang, LostCoverage,
		ManyInstructions, ManyPrefixes,
		SameBoundaries, SameMeaning, DecoderCrash, ModelAgreesWithCPU, ReferenceIsNop, CorpusVector,
		ZeroFill, JumpIntoNop, MarkPairing, BundleStart, JCCErratum)
}()

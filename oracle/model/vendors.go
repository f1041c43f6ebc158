package model

import (
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Vendor is a maker of CPUs.
type Vendor uint8

// The vendors.
const (
	AnyVendor Vendor = iota
	Intel
	AMD
)

// VendorOf gives the vendor of the hardware oracle, or AnyVendor if there is no record of it.
func VendorOf(cpu oracle.Info) Vendor {
	name, _, _ := strings.Cut(cpu.Version, " ")
	return map[string]Vendor{"GenuineIntel": Intel, "AuthenticAMD": AMD}[name]
}

// A Record is what some CPUs do with an encoding on which CPUs differ.
type Record struct {
	Vendor Vendor // that alone makes such CPUs, or AnyVendor
	CPUs   string // as in "Intel with MPX"
	Does   string // to follow the bytes in a sentence, as in "faults"
	Source string
}

// Covers reports whether a vendor may have made the CPUs.
func (r *Record) Covers(vendor Vendor) bool {
	return vendor == AnyVendor || r.Vendor == AnyVendor || r.Vendor == vendor
}

// A variation is a kind of encoding with two right answers.
type variation uint8

const (
	pauseOrExchange  variation = iota // 90 with F3 and REX.B
	registerPrefetch                  // 0F 0D with a register
	narrowBranch                      // a near branch with 66, in 64-bit mode
	undefinedOperand                  // UD0 and UD1
	mpxAddress                        // see Inst.lacksBoundAddress
	lockedBoundStore                  // see Inst.storesBounds
	apxPadding                        // the padding family after REX2
)

const (
	ranOnIntel = "executed on GenuineIntel family 6 model 106"
	ranOnAMD   = "executed on AuthenticAMD family 26 model 2"
	inXED      = "XED's data files"
	inSDM      = "Intel's manual, volume 2: the exceptions of BNDMK, BNDCL, BNDLDX and BNDMOV"
)

// records has first the answer that Decode works out, and then that of Inst.secondAnswer.
var records = [...][2]Record{
	pauseOrExchange:  {{Intel, "Intel", "is PAUSE", ranOnIntel}, {AMD, "AMD", "exchanges with R8", ranOnAMD}},
	registerPrefetch: {{Intel, "Intel", "has no effect", ranOnIntel}, {AMD, "AMD", "faults", ranOnAMD}},
	narrowBranch:     {{Intel, "Intel", "has 4 bytes of displacement", inXED}, {AMD, "AMD", "has 2 bytes of displacement", ranOnAMD}},
	undefinedOperand: {{AnyVendor, "newer Intel CPUs", "has a ModRM", inXED}, {AnyVendor, "some CPUs", "has no ModRM", inXED}},
	mpxAddress:       {{AnyVendor, "CPUs without MPX", "has no effect", ranOnAMD}, {Intel, "Intel with MPX", "faults", inSDM}},
	lockedBoundStore: {{AnyVendor, "CPUs without MPX", "faults", ranOnAMD}, {Intel, "Intel with MPX", "runs", inSDM}},
	apxPadding:       {{AnyVendor, "CPUs with APX", "runs", inXED}, {AnyVendor, "CPUs without APX", "faults", inXED}},
}

func (in *Inst) secondAnswer() oracle.Result {
	switch in.variation() {
	case pauseOrExchange:
		return runs(in.Length, oracle.Other)
	case narrowBranch:
		if in.Family() == Outside {
			return sized(in.ImmAt + 2)
		}
		return oracle.Result{Status: oracle.Accepted, Length: in.ImmAt + 2, Class: oracle.Other, Effect: oracle.Jumps | oracle.CutsIP}
	case undefinedOperand:
		return sized(in.ModRMAt)
	case lockedBoundStore:
		return runs(in.ImmAt, oracle.Hint)
	}
	return faults
}

var faults = oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}

func runs(length uint8, class oracle.Class) oracle.Result {
	return oracle.Result{Status: oracle.Accepted, Length: length, Class: class}
}

func sized(length uint8) oracle.Result {
	return oracle.Result{Status: oracle.Sized, Length: length, Class: oracle.Other}
}

// variation tells in which way an instruction that is marked Varies does.
func (in *Inst) variation() variation {
	switch family := in.Family(); {
	case in.Prefixes&REX2 != 0:
		return apxPadding
	case family == OneByteNop:
		return pauseOrExchange
	case in.Opcode == 0x0d:
		return registerPrefetch
	case family == HintSpace && in.Flaw == IllegalLock:
		return lockedBoundStore
	case family == HintSpace:
		return mpxAddress
	case in.Opcode == 0xb9, in.Opcode == 0xff:
		return undefinedOperand
	}
	return narrowBranch
}

// vary adds the second answer to an instruction that is marked Varies, or takes
// the mark off if that only repeats a refusal.
func (in *Inst) vary(available int) {
	in.Effect &^= oracle.Varies
	second := in.secondAnswer()
	if int(second.Length) > available {
		second = faults
	}
	if in.Status == oracle.Accepted || second.Status != oracle.Refused {
		in.Result = in.Or(second)
	}
}

// Records says which CPUs give each of the instruction's [oracle.Result.Answers].
// It is nil where all CPUs agree.
func (in *Inst) Records() []Record {
	if in.Effect&oracle.Varies == 0 {
		return nil
	}
	both := records[in.variation()]
	return both[:]
}

// On is the instruction's Result without an answer that no CPU of the vendor gives.
func (in *Inst) On(vendor Vendor) oracle.Result {
	if in.Effect&oracle.Varies != 0 {
		first, second := in.Answers()
		switch both := &records[in.variation()]; {
		case !both[1].Covers(vendor):
			return first
		case !both[0].Covers(vendor):
			return second
		}
	}
	return in.Result
}

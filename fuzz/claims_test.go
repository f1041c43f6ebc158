package fuzz

import (
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// againstClaims takes Zydis, which has MPX on, as the witness of what a decoder that claims
// the same extensions may say of a hint: it may refuse just what Zydis does, and must name what Zydis names.
func (h *harness) againstClaims(in *model.Inst, code []byte) string {
	if h.zydis == nil || in.Class != oracle.Hint || in.NeedsAPX() || in.Is(1, 0x0d) && in.ModRM>>3&7 > 2 || in.Is(1, 0x0d) && in.ModRM >= 0xc0 {
		return ""
	}
	got, err := oracle.JudgeOne(h.zydis, in.Mode, code)
	if err != nil {
		return err.Error()
	}
	h.claims.Decoder = h.zydis
	may := func(status oracle.Status, class oracle.Class) bool {
		return h.claims.Depart(in, &in.Result, &oracle.Result{Status: status, Length: in.Length, Class: class}) == oracle.Agrees
	}
	// Intel's manual has MPX fault with 16-bit addresses even between registers, which Zydis lets pass.
	lenient := in.AddressBits() == 16 && in.HintName() == "an MPX instruction"
	refuses, names := got.Status == oracle.Refused || lenient, got.Class != oracle.Nop
	switch {
	case may(oracle.Refused, oracle.Unknown) != refuses:
		return fmt.Sprintf("Zydis says %v, and whether a decoder may refuse it is the opposite", got)
	case may(oracle.Accepted, oracle.Nop) != (refuses || !names), !refuses && names && !in.MayBeClaimed():
		return fmt.Sprintf("Zydis says %v, and whether a decoder may call it a NOP is the opposite", got)
	case may(oracle.Accepted, oracle.Other) != (in.HintName() != "" && (in.Opcode != 0x90 || in.REX&1 != 0)):
		return "just the assigned hints other than PAUSE may be said to have an effect"
	}
	return ""
}

// againstRecords checks that two answers come with two records, and that each vendor keeps just its own.
func againstRecords(in *model.Inst) string {
	first, second := in.Answers()
	records := in.Records()
	if (records == nil) != (first == second) {
		return "there are records just where there are two answers"
	}
	for i, record := range records {
		own, other := [2]oracle.Result{first, second}[i], records[1-i]
		switch {
		case record.Vendor != model.AnyVendor && other.Vendor != model.AnyVendor && in.On(record.Vendor) != own,
			record.Vendor == other.Vendor && in.On(model.AMD) != in.Result, in.On(model.AnyVendor) != in.Result:
			return "another vendor's answer is kept, or its own dropped"
		case (record.Does == "faults") != (own.Status == oracle.Refused) && in.Flaw != model.CutOff && in.Flaw != model.TooLong:
			return fmt.Sprintf("on %s it %s", record.CPUs, record.Does)
		case i == 1 && !strings.Contains(in.Describe(), strings.TrimPrefix(record.CPUs, "CPUs ")):
			return "that does not mention " + record.CPUs
		}
	}
	return ""
}

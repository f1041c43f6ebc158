package fuzz

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// predicate holds the functions that read NOPs to the truth, on whole instructions and on those cut short.
func (h *harness) predicate(c fuzzcase.Case) error {
	codes := append(slices.Clip(c.Encodings), []byte(c.Requests[0].Code))
	for _, code := range slices.CompactFunc(codes, bytes.Equal) {
		// The oracles get the instruction alone, so that other bytes after it need no new answer.
		in, first := model.Decode(code, c.Mode), code
		if in.Length > 0 {
			first = code[:in.Length]
		}
		truth, err := h.confirm(c.Mode, first)
		if err = cmp.Or(err, h.reads(code, c.Mode, truth)); err != nil {
			return err
		}
	}
	return nil
}

// decoders holds each oracle to the truth, and the model to its witnesses.
func (h *harness) decoders(c fuzzcase.Case) error {
	for _, code := range c.Encodings {
		in := model.Decode(code, c.Mode)
		truth, err := h.confirm(c.Mode, code)
		if err = cmp.Or(err, h.witnessed(&in, code), h.reads(code, c.Mode, truth)); err != nil {
			return err
		}
	}
	return nil
}

// reads checks IsNop, NopLen and NopRunLen, given the truth about the first instruction of code.
func (h *harness) reads(code []byte, mode oracle.Mode, truth oracle.Result) error {
	first, run := 0, 0
	for next := truth; next.Class == oracle.Nop && next.Effect&oracle.Varies == 0; next = model.Decode(code[run:], mode).Result {
		first, run = int(truth.Length), run+int(next.Length)
	}
	// The spare capacity would complete a NOP, for a reader that strays into it.
	h.arena = append(append(h.arena[:0], code...), 0x90, 0, 0, 0, 0, 0, 0)
	code, m := h.arena[:len(code)], encoder.Mode(mode)
	if yes, length, total := h.isNop(code, m), h.nopLen(code, m), h.nopRunLen(code, m); yes != (first > 0) || length != first || total != run {
		return fmt.Errorf("%s: % X in %d-bit mode is %s, and begins with %d bytes of NOPs, but IsNop is %t, NopLen %d and NopRunLen %d",
			rules.IsNopAgreement.Name, code, mode, truth, run, yes, length, total)
	}
	return nil
}

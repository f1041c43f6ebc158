package fuzz

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A library is the code under test, as values that a test can break.
type library struct {
	append    func([]byte, *encoder.Encoder, layout.Request) []byte
	fill      func(*encoder.Encoder, []byte)
	padToEnd  func(*encoder.Encoder, []byte, uint64, int) []byte
	function  func(*encoder.Encoder, []byte, uint64) []byte
	isNop     func([]byte, encoder.Mode) bool
	nopLen    func([]byte, encoder.Mode) int
	nopRunLen func([]byte, encoder.Mode) int
	mark      func([]byte, encoder.MarkForm, encoder.MarkKind) []byte
	sscMark   func([]byte, uint32) []byte
	findMarks func([]byte) []encoder.Mark
	build     func(*encoder.Encoder, uint64, []layout.Item) ([]byte, error)
}

// A harness holds a library to the rules, and to the promises of its documentation.
// Its judge and census are those of diffrun check.
type harness struct {
	library
	judge  rules.Judge
	census *panel.Census
	zydis  oracle.Oracle // nil unless it is a release that was measured
	claims model.Claims  // of Zydis
	pieces []*panel.Form // the instructions of the last reply, one for each run of equal ones
	arena  []byte
}

func newHarness(oracles []oracle.Oracle) *harness {
	h := &harness{census: panel.New(oracles, known.BuiltIn()).NewCensus(), library: library{
		reference.Append, (*encoder.Encoder).Fill, (*encoder.Encoder).AppendBundlePadToEnd, (*encoder.Encoder).AppendFunctionAlign,
		encoder.IsNop, encoder.NopLen, encoder.NopRunLen, encoder.AppendMark, encoder.AppendSSCMark, encoder.FindMarks,
		new(reference.Layouts).Build,
	}}
	for _, o := range oracles {
		if o.Info().Name == "zydis" && known.BuiltIn().Covers(o.Info()) {
			h.zydis = o
		}
	}
	h.judge.Visit = func(code []byte, inst *model.Inst, times int) {
		h.pieces = append(h.pieces, h.census.Meet(code, inst, times))
	}
	return h
}

// confirm returns what the first instruction of code is, unless the oracles have a new fault on it.
func (h *harness) confirm(mode oracle.Mode, code []byte) (oracle.Result, error) {
	inst := model.Decode(code, mode)
	h.census.Meet(code, &inst, 1)
	return inst.Result, h.census.Vet(panel.MeasuredOnTrial)
}

func encoderFor(c fuzzcase.Case) *encoder.Encoder {
	if c.Style == "" {
		c.Style = encoder.DefaultStyle(encoder.Mode(c.Mode))
	}
	e, err := encoder.New(encoder.Mode(c.Mode), c.Style)
	if err != nil {
		panic(err)
	}
	return e
}

func failure(r layout.Request, code []byte, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q gives [% .64X]: %w", layout.AppendRequest(nil, r), code, err)
}

// reply holds code to the rules for a request, and has the oracles confirm each instruction.
func (h *harness) reply(r layout.Request, code []byte) error {
	h.pieces = h.pieces[:0]
	v := h.judge.Reply(r, layout.Reply{Code: code})
	if err := h.census.Vet(panel.MeasuredOnTrial); err != nil {
		return err
	} else if v != nil {
		return fmt.Errorf("%s: %s", v.Rule.Name, v.Message)
	}
	for _, piece := range h.pieces {
		if h.isNop(piece.Code(), encoder.Mode(r.Mode)) != (piece.Inst.Class == oracle.Nop) {
			return fmt.Errorf("%s: IsNop is wrong for % X, of class %s", rules.IsNopAgreement.Name, piece.Code(), piece.Inst.Class)
		}
	}
	return nil
}

var guard = bytes.Repeat([]byte{0xa5}, 67)

// appended judges what add appends, with no room, with exact room and with room to spare.
func (h *harness) appended(r layout.Request, add func([]byte) []byte) ([]byte, error) {
	grown := add(slices.Clip(slices.Clone(guard)))
	code, kept := bytes.CutPrefix(grown, guard)
	if !kept {
		return nil, failure(r, grown, errors.New("the bytes before the padding changed"))
	}
	if err := h.reply(r, code); err != nil {
		return nil, failure(r, code, err)
	}
	for _, spare := range []int{0, len(guard)} {
		room := h.room(len(code))
		got := add(room[: len(guard) : len(grown)+spare])
		if !bytes.Equal(got, grown) {
			return nil, failure(r, code, errors.New("the result depends on the capacity"))
		}
		if &got[0] != &room[0] {
			return nil, failure(r, code, errors.New("it allocates although there is room"))
		}
		if !bytes.Equal(room[len(grown):], guard) {
			return nil, failure(r, code, errors.New("it writes past the result"))
		}
	}
	return code, nil
}

// room returns n zeros between two guards.
func (h *harness) room(n int) []byte {
	h.arena = append(append(append(h.arena[:0], guard...), make([]byte, n)...), guard...)
	return h.arena
}

// padding checks the one request of a case, and the other calls that must do the same job.
func (h *harness) padding(c fuzzcase.Case) error {
	e, r := encoderFor(c), c.Requests[0]
	code, err := h.appended(r, func(code []byte) []byte { return h.append(code, e, r) })
	switch {
	case err != nil:
	case r.Op == layout.Nop:
		err = failure(r, code, h.nops(e, r, code))
	case r.Op == layout.Trap:
		r.Boundary = encoder.FunctionAlignment
		_, err = h.appended(r, func(code []byte) []byte { return h.function(e, code, r.Pos) })
	case r.Op == layout.Bundle:
		end := layout.Request{Op: layout.Align, Mode: r.Mode, Boundary: r.Boundary, Pos: r.Pos + uint64(len(code)+r.Length)}
		_, err = h.appended(end, func(code []byte) []byte { return h.padToEnd(e, code, end.Pos, end.Boundary) })
	}
	if err != nil {
		return fmt.Errorf("style %s: %w", c.Style, err)
	}
	return nil
}

// nops checks what a style promises of code, a right reply to a request for NOPs.
func (h *harness) nops(e *encoder.Encoder, r layout.Request, code []byte) error {
	if v := recorded().styles[styled{e.Style(), r.Key()}]; v != nil && !bytes.Equal(code, v.Bytes) {
		return fmt.Errorf("the vector %s records %s", v.Name, v.Bytes)
	}
	longest := e.MaxNopLen()
	want := slices.DeleteFunc([]int{min(len(code)/longest, 1) * longest, len(code) % longest}, func(n int) bool { return n == 0 })
	if !slices.EqualFunc(h.pieces, want, func(piece *panel.Form, n int) bool { return int(piece.Len) == n }) {
		return fmt.Errorf("it is not instructions of MaxNopLen, %d, and one for the rest", longest)
	}
	room := h.room(len(code))
	h.fill(e, room[len(guard):][:len(code)])
	if !bytes.Equal(room[len(guard):][:len(code)], code) || !bytes.HasPrefix(room, guard) || !bytes.HasSuffix(room, guard) {
		return errors.New("with Fill the bytes differ, or others are written")
	}
	return nil
}

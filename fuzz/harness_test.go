package fuzz

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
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
	mark      func([]byte, encoder.MarkForm, encoder.MarkKind) []byte
	sscMark   func([]byte, uint32) []byte
	findMarks func([]byte) []encoder.Mark
}

// A harness holds a library to the rules, and to the promises of its documentation.
type harness struct {
	library
	*jury
	judge  rules.Judge
	pieces [][]byte // the instructions of the last reply, one for each run of equal ones
	arena  []byte
}

func newHarness() *harness {
	h := &harness{jury: newJury(openOracles()), library: library{
		reference.Append, (*encoder.Encoder).Fill, (*encoder.Encoder).AppendBundlePadToEnd, (*encoder.Encoder).AppendFunctionAlign,
		encoder.IsNop, encoder.NopLen, encoder.AppendMark, encoder.AppendSSCMark, encoder.FindMarks,
	}}
	h.judge = rules.Judge{Options: rules.Options{ExactIsNop: true}, Visit: h.visit}
	return h
}

func (h *harness) visit(code []byte, _ *model.Inst, _ int) { h.pieces = append(h.pieces, code) }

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
	if v := h.judge.Reply(r, layout.Reply{Code: code}); v != nil {
		return fmt.Errorf("%s: %s", v.Rule.Name, v.Message)
	}
	for _, piece := range h.pieces {
		truth, err := h.confirm(r.Mode, piece)
		if err != nil {
			return err
		}
		if h.isNop(piece, encoder.Mode(r.Mode)) != (truth.Class == oracle.Nop) {
			return fmt.Errorf("%s: IsNop is wrong for % X, of class %s", rules.IsNopAgreement.Name, piece, truth.Class)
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
		room := h.room(len(code))
		h.fill(e, room[len(guard):][:len(code)])
		if !bytes.Equal(room[len(guard):][:len(code)], code) || !bytes.HasPrefix(room, guard) || !bytes.HasSuffix(room, guard) {
			err = failure(r, code, errors.New("with Fill the bytes differ, or others are written"))
		}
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

// predicate holds IsNop and NopLen to the truth, on whole instructions and on those cut short.
func (h *harness) predicate(c fuzzcase.Case) error {
	codes := slices.Clone(c.Encodings)
	for _, r := range c.Requests {
		codes = append(codes, []byte(r.Code))
	}
	for _, code := range slices.CompactFunc(codes, bytes.Equal) {
		// Nothing is remembered: Go's fuzzer drops an input whose coverage a second run does not repeat.
		truth, err := h.ask(c.Mode, code)
		if err != nil {
			return err
		}
		want := 0
		if truth.Class == oracle.Nop {
			want = int(truth.Length)
		}
		// The spare capacity would complete a NOP, for a reader that strays into it.
		code = append(slices.Clip(code), 0x90, 0, 0, 0, 0, 0, 0)[:len(code)]
		if yes, length := h.isNop(code, encoder.Mode(c.Mode)), h.nopLen(code, encoder.Mode(c.Mode)); yes != (want > 0) || length != want {
			return fmt.Errorf("%s: % X in %d-bit mode is %s, but IsNop is %t and NopLen %d", rules.IsNopAgreement.Name, code, c.Mode, truth, yes, length)
		}
	}
	return nil
}

// marks puts marks of one form round a body, then an SSC mark, and finds them again.
func (h *harness) marks(mode, formIndex uint8, tagBytes, body []byte) error {
	c := fuzzcase.IACA(mode, formIndex, tagBytes, body)
	e, form := encoderFor(c), encoder.MarkForm(formIndex%3)
	if form == encoder.MarkMSVC && c.Mode != oracle.Mode64 {
		form = encoder.MarkPlain
	}
	var code []byte
	var want []encoder.Mark
	add := func(mark []byte, m encoder.Mark) {
		m.Offset, m.Length = len(code), len(mark)
		want = append(want, m)
		// INT3s keep the body from joining a mark, as a UD2 or the start of another.
		code = slices.Concat(code, mark, traps, body, traps)
	}
	for i, r := range c.Requests {
		kind := encoder.MarkKind(i)
		mark, err := h.appended(r, func(code []byte) []byte {
			if form == encoder.MarkUD2 {
				return h.append(code, e, r)
			}
			return h.mark(code, form, kind)
		})
		if err != nil {
			return err
		}
		add(mark, encoder.Mark{Kind: kind, Form: form, Tag: []uint32{rules.StartTag, rules.EndTag}[i]})
	}
	var word [4]byte
	copy(word[:], tagBytes)
	tag := binary.LittleEndian.Uint32(word[:])
	ssc := h.sscMark(nil, tag)
	if string(ssc) != rules.MarkMove+string(word[:])+rules.MarkNop {
		return fmt.Errorf("%s: the SSC mark %#x is % X", rules.MarkBytes.Name, tag, ssc)
	}
	if tag != rules.StartTag && tag != rules.EndTag {
		add(ssc, encoder.Mark{Kind: encoder.MarkSSC, Form: encoder.MarkPlain, Tag: tag})
	}
	found := h.findMarks(code)
	if bytes.Contains(body, []byte(rules.MarkNop)) || bytes.Contains(body, []byte(rules.MarkStore)) {
		found = slices.DeleteFunc(found, func(m encoder.Mark) bool { return !slices.Contains(want, m) }) // the body's own
	}
	if !slices.Equal(found, want) {
		return fmt.Errorf("FindMarks(% X) gives %v, not %v", code, found, want)
	}
	return nil
}

var traps = bytes.Repeat([]byte{0xcc}, 10)

// program assembles into one buffer, and then reads the finished code from each recorded boundary.
func (h *harness) program(p fuzzcase.Program) error {
	e := encoderFor(p.Case)
	var code []byte
	ends := make([]int, len(p.Steps))
	for i, step := range p.Steps {
		code = h.append(code, e, step.Request)
		ends[i] = len(code)
		for _, instruction := range step.Group {
			code = append(code, instruction...)
		}
	}
	at := 0
	for i, step := range p.Steps {
		r := step.Request
		if err := h.reply(r, code[at:ends[i]]); err != nil {
			return fmt.Errorf("style %s, step %d: %w", p.Style, i, failure(r, code[at:ends[i]], err))
		}
		if r.Boundary != 0 && r.Pos != p.Base+uint64(at) {
			return fmt.Errorf("style %s: step %d is at %d, not %d", p.Style, i, p.Base+uint64(at), r.Pos)
		}
		at = ends[i]
		for _, instruction := range step.Group {
			truth, err := h.confirm(p.Mode, instruction)
			if err != nil {
				return err
			}
			inPlace := model.Decode(code[at:], p.Mode)
			if !bytes.HasPrefix(code[at:], instruction) || int(truth.Length) != len(instruction) || inPlace.Length != truth.Length {
				return fmt.Errorf("style %s: the instruction % X at offset %d is lost: [% .15X] is %s", p.Style, instruction, at, code[at:], inPlace.Result)
			}
			at += len(instruction)
		}
	}
	return nil
}

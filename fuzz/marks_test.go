package fuzz

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// longestBody has room for any few marks that can meet; more would only cost time.
const longestBody = 128

// marks puts marks of one form round a body, then an SSC mark, and finds them again.
func (h *harness) marks(mode, formIndex uint8, tagBytes, body []byte) error {
	c := fuzzcase.IACA(mode, formIndex, tagBytes, body)
	e, form := encoderFor(c), encoder.MarkForm(formIndex%3)
	if form == encoder.MarkMSVC && c.Mode != oracle.Mode64 {
		form = encoder.MarkPlain
	}
	body = body[:min(len(body), longestBody)]
	code := make([]byte, 0, 3*(len(body)+3*len(traps)))
	var want []encoder.Mark
	add := func(mark []byte, m encoder.Mark) {
		m.Offset, m.Length = len(code), len(mark)
		want = append(want, m)
		// INT3s keep the body from joining a mark, as a UD2 or the start of another.
		code = append(append(append(append(code, mark...), traps...), body...), traps...)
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
		add(mark, iacaMark(form, kind))
	}
	var word [4]byte
	copy(word[:], tagBytes)
	tag := binary.LittleEndian.Uint32(word[:])
	ssc := h.sscMark(nil, tag)
	if string(ssc) != layout.MarkMove+string(word[:])+layout.MarkNop {
		return fmt.Errorf("%s: the SSC mark %#x is % X", rules.MarkBytes.Name, tag, ssc)
	}
	if tag != layout.StartTag && tag != layout.EndTag {
		add(ssc, encoder.Mark{Kind: encoder.MarkSSC, Form: encoder.MarkPlain, Tag: tag})
	}
	if found := marksIn(code); slices.ContainsFunc(want, func(m encoder.Mark) bool { return !slices.Contains(found, m) }) {
		return fmt.Errorf("%s: % X holds %v, not all of %v", rules.MarkBytes.Name, code, found, want)
	}
	for _, code := range [][]byte{slices.Clip(body), code} {
		if found, want := h.findMarks(code), marksIn(code); !slices.Equal(found, want) {
			return fmt.Errorf("FindMarks(% X) gives %v, not %v", code, found, want)
		}
	}
	return nil
}

var traps = bytes.Repeat([]byte{0xcc}, 10)

// marksIn is FindMarks the slow way: it tries every form at every offset.
func marksIn(code []byte) (marks []encoder.Mark) {
	for at, text := 0, string(code); at < len(text); at++ {
		if m, ok := markAt(text[at:]); ok {
			m.Offset = at
			marks = append(marks, m)
			at += m.Length - 1
		}
	}
	return marks
}

const (
	startTag, endTag     = "\x6f\x00\x00\x00", "\xde\x00\x00\x00"
	plainStart, plainEnd = layout.MarkMove + startTag + layout.MarkNop, layout.MarkMove + endTag + layout.MarkNop
	msvcStart, msvcEnd   = layout.MarkStore + startTag + "\x6f", layout.MarkStore + endTag + "\xde"
)

// iacaMarks is in the order of encoder.MarkForm, and within that of encoder.MarkKind.
var iacaMarks = []string{layout.MarkUD2 + plainStart, plainEnd + layout.MarkUD2, plainStart, plainEnd, msvcStart, msvcEnd}

const markOpeners = "\x0f\xbb\x65"

func markAt(code string) (encoder.Mark, bool) {
	if strings.IndexByte(markOpeners, code[0]) < 0 {
		return encoder.Mark{}, false
	}
	for i, mark := range iacaMarks {
		if strings.HasPrefix(code, mark) {
			return iacaMark(encoder.MarkForm(i/2), encoder.MarkKind(i%2)), true
		}
	}
	if len(code) >= 8 && code[:1] == layout.MarkMove && code[5:8] == layout.MarkNop {
		return encoder.Mark{Length: 8, Kind: encoder.MarkSSC, Form: encoder.MarkPlain, Tag: binary.LittleEndian.Uint32([]byte(code[1:5]))}, true
	}
	return encoder.Mark{}, false
}

func iacaMark(form encoder.MarkForm, kind encoder.MarkKind) encoder.Mark {
	return encoder.Mark{Length: len(iacaMarks[2*int(form)+int(kind)]), Kind: kind, Form: form, Tag: []uint32{layout.StartTag, layout.EndTag}[kind]}
}

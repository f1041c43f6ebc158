package encoder

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
)

// MarkForm is an encoding of the marks that delimit code for throughput
// analyzers such as IACA and uiCA. No form is harmless to run, and none is
// defined in 16-bit mode.
type MarkForm int

// The forms of a mark.
const (
	// MarkUD2 is MarkPlain with UD2 before the start mark and after the end
	// mark, as Subzero emits, so that marked code traps if it is run.
	MarkUD2 MarkForm = iota
	// MarkPlain is MOV EBX, tag and then 64 67 90. It overwrites EBX.
	MarkPlain
	// MarkMSVC stores the tag at GS:[tag]. It is for 64-bit mode only.
	MarkMSVC
)

var markFormNames = [...]string{MarkUD2: "ud2", MarkPlain: "plain", MarkMSVC: "msvc"}

// String returns "ud2", "plain" or "msvc".
func (f MarkForm) String() string {
	if uint(f) < uint(len(markFormNames)) {
		return markFormNames[f]
	}
	return fmt.Sprintf("MarkForm(%d)", int(f))
}

// ParseMarkForm returns the form with the given name, in any letter case.
func ParseMarkForm(name string) (MarkForm, error) {
	for f, known := range markFormNames {
		if strings.EqualFold(name, known) {
			return MarkForm(f), nil
		}
	}
	return 0, fmt.Errorf("unknown mark form %q: the forms are %s", name, strings.Join(markFormNames[:], ", "))
}

// MarkKind is what a mark means.
type MarkKind int

// The kinds of mark.
const (
	MarkStart MarkKind = iota // IACA's start of a region, tag 111
	MarkEnd                   // IACA's end of a region, tag 222
	MarkSSC                   // an SSC mark with any other tag
)

var markKindNames = [...]string{MarkStart: "start", MarkEnd: "end", MarkSSC: "ssc"}

// String returns "start", "end" or "ssc".
func (k MarkKind) String() string {
	if uint(k) < uint(len(markKindNames)) {
		return markKindNames[k]
	}
	return fmt.Sprintf("MarkKind(%d)", int(k))
}

const (
	startTag = 111
	endTag   = 222

	ud2        = "\x0f\x0b"
	movEBX     = 0xbb
	sscNop     = "\x64\x67\x90"
	sscLen     = 8
	plainStart = "\xbb\x6f\x00\x00\x00" + sscNop
	plainEnd   = "\xbb\xde\x00\x00\x00" + sscNop
	storeGS    = "\x65\xc6\x04\x25"
	msvcStart  = storeGS + "\x6f\x00\x00\x00\x6f"
	msvcEnd    = storeGS + "\xde\x00\x00\x00\xde"
)

var iacaMarks = [...][2]string{
	MarkUD2:   {MarkStart: ud2 + plainStart, MarkEnd: plainEnd + ud2},
	MarkPlain: {MarkStart: plainStart, MarkEnd: plainEnd},
	MarkMSVC:  {MarkStart: msvcStart, MarkEnd: msvcEnd},
}

// AppendIACAStart appends the start mark in the [MarkUD2] form. It panics in
// 16-bit mode, where the same bytes would decode as a write to memory.
func (e *Encoder) AppendIACAStart(code []byte) []byte { return e.appendIACA(code, MarkStart) }

// AppendIACAEnd appends the end mark in the [MarkUD2] form. It panics in
// 16-bit mode, where the same bytes would decode as a write to memory.
func (e *Encoder) AppendIACAEnd(code []byte) []byte { return e.appendIACA(code, MarkEnd) }

func (e *Encoder) appendIACA(code []byte, kind MarkKind) []byte {
	if e.mode == Mode16 {
		panic("encoder: IACA marks are not defined in 16-bit mode")
	}
	return AppendMark(code, MarkUD2, kind)
}

// AppendMark appends an IACA mark. It panics if form is unknown, or kind is
// neither [MarkStart] nor [MarkEnd].
func AppendMark(code []byte, form MarkForm, kind MarkKind) []byte {
	if uint(form) >= uint(len(iacaMarks)) || kind != MarkStart && kind != MarkEnd {
		panic(fmt.Sprintf("encoder: no IACA mark has form %v and kind %v", form, kind))
	}
	return append(code, iacaMarks[form][kind]...)
}

// AppendSSCMark appends MOV EBX, tag and then 64 67 90, the mark that Intel's
// SDE and Pin watch for in 32 and 64-bit code. It does not save EBX.
func AppendSSCMark(code []byte, tag uint32) []byte {
	return append(code, movEBX, byte(tag), byte(tag>>8), byte(tag>>16), byte(tag>>24), sscNop[0], sscNop[1], sscNop[2])
}

// A Mark is an IACA or SSC mark found in code.
type Mark struct {
	Offset int // of the first byte
	Length int // in bytes, with the UD2 of a MarkUD2
	Kind   MarkKind
	Form   MarkForm // MarkPlain for every MarkSSC
	Tag    uint32   // 111 for a start, 222 for an end
}

// FindMarks returns the marks in code, in order and without overlap; a lone UD2
// between an end and a start belongs to the end. It matches bytes and does not
// decode, so it also finds a mark's bytes in data or inside other instructions.
func FindMarks(code []byte) []Mark {
	var marks []Mark
	// Each search resumes only once its last match is passed: linear time.
	ssc, msvc := -1, -1
	for from := 0; ; {
		if ssc < from {
			ssc = nextSSC(code, from)
		}
		if msvc < from {
			msvc = nextMSVC(code, from)
		}
		var m Mark
		switch {
		case ssc < msvc:
			m = sscMarkAt(code, ssc, from)
		case msvc < ssc:
			m = newMark(msvc, len(msvcStart), MarkMSVC, uint32(code[msvc+len(storeGS)]))
		default: // both are len(code)
			return marks
		}
		marks = append(marks, m)
		from = m.Offset + m.Length
	}
}

func newMark(offset, length int, form MarkForm, tag uint32) Mark {
	kind := MarkSSC
	switch tag {
	case startTag:
		kind = MarkStart
	case endTag:
		kind = MarkEnd
	}
	return Mark{Offset: offset, Length: length, Kind: kind, Form: form, Tag: tag}
}

// sscMarkAt reads the mark at offset, with its UD2 unless that lies before from.
func sscMarkAt(code []byte, offset, from int) Mark {
	m := newMark(offset, sscLen, MarkPlain, binary.LittleEndian.Uint32(code[offset+1:]))
	switch {
	case m.Kind == MarkStart && bytes.HasSuffix(code[from:offset], []byte(ud2)):
		m.Offset -= len(ud2)
	case m.Kind == MarkEnd && bytes.HasPrefix(code[offset+sscLen:], []byte(ud2)):
	default:
		return m
	}
	m.Form = MarkUD2
	m.Length += len(ud2)
	return m
}

// nextSSC returns the offset of the first SSC mark at or after from, or len(code).
func nextSSC(code []byte, from int) int {
	for ; from+sscLen <= len(code); from++ {
		i := bytes.Index(code[from+sscLen-len(sscNop):], []byte(sscNop))
		if i < 0 {
			break
		}
		if from += i; code[from] == movEBX {
			return from
		}
	}
	return len(code)
}

// nextMSVC is nextSSC for the MSVC form.
func nextMSVC(code []byte, from int) int {
	for ; from+len(msvcStart) <= len(code); from++ {
		i := bytes.Index(code[from:], []byte(storeGS))
		if i < 0 {
			break
		}
		from += i
		if bytes.HasPrefix(code[from:], []byte(msvcStart)) || bytes.HasPrefix(code[from:], []byte(msvcEnd)) {
			return from
		}
	}
	return len(code)
}

package hextext

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"sync"
)

// acceptKeyword consumes a whole word, in any letter case, and the space after it.
func (p *parser) acceptKeyword(keyword string) bool {
	start := p.pos
	if rest := p.rest(); len(rest) >= len(keyword) && bytes.EqualFold(rest[:len(keyword)], []byte(keyword)) {
		p.pos += len(keyword)
		if p.skipSpace() {
			return true
		}
	}
	p.pos = start
	return false
}

// atDirective reports whether a .byte or db directive is next. DB is also an x87
// opcode, so "db e3" and "db 45 08" are hex.
func (p *parser) atDirective() (bool, error) {
	q := *p
	if q.acceptKeyword(".byte") {
		return true, nil
	}
	if !q.acceptKeyword("db") || q.atEnd() {
		return false, nil
	}
	operand := q.word()
	if !isPair(operand) {
		return true, nil
	}
	if !all(operand, isDigit) {
		return false, nil
	}
	q.skipBlank()
	if q.atEnd() || q.at(";") {
		n := string(operand)
		return false, p.errorAt(p.pos, `"db `+n+`" may be two hex bytes or one decimal byte; write "db`+n+`" or ".byte `+n+`"`)
	}
	return q.at(","), nil
}

// directive reads the operands of .byte or db.
func (p *parser) directive(dst []byte) ([]byte, error) {
	gas := p.acceptKeyword(".byte")
	if !gas {
		p.acceptKeyword("db")
	}
	for p.skipBlank(); !p.atEnd(); p.skipBlank() {
		b, err := p.operand(gas)
		if err != nil {
			return dst, err
		}
		dst = append(dst, b)
		p.skipBlank()
		switch {
		case p.accept(",") || p.atEnd():
		case !gas && p.at(";"): // a comment; to GNU as it is the next statement
			return dst, nil
		default:
			return dst, p.badWord(p.pos, "stands where a comma should be")
		}
	}
	return dst, nil
}

// operand reads a number as the assembler would: bare is decimal, except that
// to GNU as a leading 0 means octal.
func (p *parser) operand(gas bool) (byte, error) {
	negative := p.accept("-")
	start := p.pos
	digits, marked := trimHexMark(p.word())
	base := 10
	switch {
	case marked:
		base = 16
	case gas && len(digits) > 1 && digits[0] == '0':
		base = 8
	}
	v, err := strconv.ParseUint(string(digits), base, 8)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, p.badWord(start, "is not a number to the assembler; write hex as 0x..")
	case negative && v > 128:
		return 0, p.badWord(start, "negated is under -128, too little for one byte")
	case err != nil:
		return 0, p.badWord(start, over255)
	case negative:
		return -byte(v), nil
	}
	return byte(v), nil
}

// declaration matches what C, Go, Rust or Python puts before an array's bytes,
// through the bracket or quote that opens them. The last group is that opener.
var declaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[A-Za-z_][\w \t\[\]*&:;<>,.']*=\s*)?` +
		`(?:\[[\w.]*\](?:byte|uint8)|bytes(?:\.fromhex)?|bytearray|vec!|&)?` +
		`([{(\["']|b["']|$)`)
})

func (p *parser) skipDeclaration() {
	// Bare lists, which are nearly all, must not pay for the expression.
	if rest := p.rest(); isDigit(p.peek(0)) || !bytes.ContainsAny(rest, "=ytv&") {
		return
	}
	if m := declaration().FindSubmatchIndex(p.rest()); m != nil {
		p.pos += m[2]
	}
}

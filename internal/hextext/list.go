package hextext

import (
	"bytes"
	"cmp"
)

const (
	notHex    = "is not hex"
	oddDigits = "has an odd count of hex digits"
	over255   = "is over 255, too much for one byte"
)

// evidence is what a line shows about how its numbers are meant. A number
// cannot be judged alone: 31 is hex beside 0f, but may be decimal beside 0x0f.
type evidence struct {
	numbers    int
	bracket    bool
	marked     bool // 0x0f or 0Fh
	bareLetter bool // a word such as 0f shows that bare words are hex
	escape     bool // \x0f
	// Where the first word of each sort starts, from 1.
	bare    int // with no mark of its base
	digit   int // 0 to 9, the same in either base
	decimal int // 31
	wide    int // 0x0f1f00
}

// list reads hex numbers, escapes and strings, among separators and brackets.
func (p *parser) list(dst []byte) ([]byte, error) {
	ev := evidence{bracket: p.depth > 0}
	for p.skipBlank(); !p.atEnd(); p.skipBlank() {
		var err error
		switch c := p.peek(0); {
		case isQuote(c) || c == 'b' && isQuote(p.peek(1)):
			dst, err = p.quoted(dst, &ev)
		case isWordByte(c):
			dst, err = p.hexNumber(dst, &ev)
		case p.at(`\x`) || p.at(`\X`):
			ev.escape = true
			dst, err = p.escape(dst)
		case c == '{' || c == '[' || c == '(':
			p.depth++
			ev.bracket = true
			p.pos++
		case c == '}' || c == ']' || c == ')':
			p.depth = max(p.depth-1, 0)
			p.pos++
		case c == ';':
			err = p.semicolon()
		case c == ',', c == '\\' && len(bytes.TrimSpace(p.rest())) == 1: // a continued line
			p.pos++
		default:
			err = p.badWord(p.pos, notHex)
		}
		if err != nil {
			return dst, err
		}
	}
	return dst, p.judge(&ev)
}

func (p *parser) judge(ev *evidence) error {
	source := ev.bracket || ev.marked // in program text, bare means decimal
	switch {
	case ev.escape && ev.bare > 0:
		return p.badWord(ev.bare-1, `beside \x escapes may be hex or text`)
	case ev.wide > 0 && (ev.numbers > 1 || ev.bracket):
		return p.badWord(ev.wide-1, over255)
	case ev.digit > 0 && !source:
		return p.badWord(ev.digit-1, oddDigits)
	case ev.decimal > 0 && source && !ev.bareLetter:
		return p.badWord(ev.decimal-1, "may be decimal or hex here; write hex as 0x.., or decimal on a .byte line")
	}
	return nil
}

// hexNumber reads 0f, 0f1f00, 0xf, 0x0f1f00 or 0Fh.
func (p *parser) hexNumber(dst []byte, ev *evidence) ([]byte, error) {
	start := p.pos
	word := p.word()
	digits, marked := trimHexMark(word)
	if !all(digits, isHexDigit) {
		return dst, p.badWord(start, notHex)
	}
	ev.numbers++
	decimal := !marked && all(digits, isDigit)
	if !marked {
		ev.bare = cmp.Or(ev.bare, start+1)
	}
	switch {
	case marked:
		ev.marked = true
		if len(digits) == 3 && digits[0] == '0' && word[len(word)-1]|0x20 == 'h' {
			digits = digits[1:] // 0FFh
		}
		if len(digits) == 3 && digits[0] != '0' {
			return dst, p.badWord(start, over255)
		}
		if len(digits) > 2 {
			ev.wide = cmp.Or(ev.wide, start+1)
		}
	case decimal && len(digits) == 1:
		ev.digit = cmp.Or(ev.digit, start+1)
	case decimal:
		if len(digits) > 2 || digits[0] != '0' {
			ev.decimal = cmp.Or(ev.decimal, start+1)
		}
	case ev.numbers > 1 && isHexMnemonic(word):
		return dst, p.badWord(start, "may be hex or a mnemonic; paste the line with its address, or without the mnemonic")
	default:
		ev.bareLetter = true
	}
	switch odd := len(digits)%2 != 0; {
	case len(digits) == 1 && (marked || decimal):
		return append(dst, byte(pairAt([]byte{'0', digits[0]}))), nil
	case odd && decimal && p.depth > 0:
		return dst, p.badWord(start, oddDigits+"; write decimal on a .byte line")
	case odd:
		return dst, p.badWord(start, oddDigits)
	}
	for ; len(digits) > 0; digits = digits[2:] {
		dst = append(dst, byte(pairAt(digits)))
	}
	return dst, nil
}

// trimHexMark removes the 0x of 0x0f or the h of 0Fh.
func trimHexMark(word []byte) (digits []byte, marked bool) {
	switch n := len(word); {
	case n > 2 && word[0] == '0' && word[1]|0x20 == 'x':
		return word[2:], true
	case n > 1 && word[n-1]|0x20 == 'h' && isDigit(word[0]): // AH is a register
		return word[:n-1], true
	}
	return word, false
}

// semicolon skips an assembler's comment, or the end of a statement.
func (p *parser) semicolon() error {
	start := p.pos
	p.pos++
	p.skipSpace()
	word := p.word()
	digits, _ := trimHexMark(word)
	p.skipSpace()
	if spaced := start > 0 && p.line[start-1] <= ' '; !spaced && (len(word) > 0 || !p.atEnd()) ||
		all(digits, isHexDigit) && !isHexMnemonic(word) && (len(digits) == 2 || p.atEnd() || p.at(";")) {
		return p.badWord(start, "may start a comment or separate bytes; start comments with #")
	}
	p.pos = len(p.line)
	return nil
}

func (p *parser) escape(dst []byte) ([]byte, error) {
	if p.peek(0) != '\\' || p.peek(1)|0x20 != 'x' {
		return dst, p.badWord(p.pos, `is not a \x escape`)
	}
	// C would take a third digit into the escape; Go and Python would not.
	if !isHexDigit(p.peek(2)) || !isHexDigit(p.peek(3)) || isHexDigit(p.peek(4)) {
		return dst, p.errorAt(p.pos, `\x needs exactly two hex digits`)
	}
	p.pos += len(`\x00`)
	return append(dst, byte(pairAt(p.line[p.pos-2:]))), nil
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// quoted reads a string of escapes, or of hex numbers. Among escapes, any other
// character would stand for its own code, so none is taken as hex or dropped.
func (p *parser) quoted(dst []byte, ev *evidence) (_ []byte, err error) {
	byteString := p.accept("b")
	inside, _, closed := bytes.Cut(p.line[p.pos+1:], p.rest()[:1])
	if !closed {
		return dst, p.errorAt(p.pos, "the quote does not end on this line")
	}
	q := parser{line: p.line[:p.pos+1+len(inside)], number: p.number, pos: p.pos + 1}
	p.pos = len(q.line) + 1
	ev.numbers++
	if !byteString && !bytes.ContainsAny(inside, "\\#/;\"'`") {
		return q.list(dst)
	}
	for err == nil && q.pos < len(q.line) {
		dst, err = q.escape(dst)
	}
	return dst, err
}

package hextext

import "bytes"

const (
	notHex    = "is not hex"
	oddDigits = "has an odd count of hex digits"
	over255   = "is over 255, too much for one byte"
)

// place is the position of the first word of some sort on a line.
type place struct {
	pos  int
	seen bool
}

func (pl *place) note(pos int) {
	if !pl.seen {
		*pl = place{pos, true}
	}
}

// evidence is what a line shows about how its numbers are meant. A number
// cannot be judged alone: 31 is hex beside 0f, but may be decimal beside 0x0f.
type evidence struct {
	numbers    int
	bracket    bool
	marked     bool  // 0x0f or 0Fh
	bareLetter bool  // a word such as 0f shows that bare words are hex
	escape     bool  // \x0f
	bare       place // a word with no mark of its base
	digit      place // 0 to 9, the same in either base
	decimal    place // 31
	wide       place // 0x0f1f00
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
			dst, err = p.number(dst, &ev)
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
		case c == ',' || (c == ':' || c == '-') && p.joinsPairs():
			p.pos++
		case c == '\\' && len(bytes.TrimSpace(p.rest())) == 1: // a continued line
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
	case ev.escape && ev.bare.seen:
		return p.badWord(ev.bare.pos, `beside \x escapes may be hex or text`)
	case ev.wide.seen && (ev.numbers > 1 || ev.bracket):
		return p.badWord(ev.wide.pos, over255)
	case ev.digit.seen && !source:
		return p.badWord(ev.digit.pos, oddDigits)
	case ev.decimal.seen && source && !ev.bareLetter:
		return p.badWord(ev.decimal.pos, "may be decimal or hex here; write hex as 0x.., or decimal on a .byte line")
	}
	return nil
}

// number reads 0f, 0f1f00, 0xf, 0x0f1f00 or 0Fh.
func (p *parser) number(dst []byte, ev *evidence) ([]byte, error) {
	start := p.pos
	word := p.word()
	digits, marked := trimHexMark(word)
	if !all(digits, isHexDigit) {
		return dst, p.badWord(start, notHex)
	}
	ev.numbers++
	decimal := !marked && all(digits, isDigit)
	switch {
	case marked:
		ev.marked = true
		if len(digits) == 3 && digits[0] == '0' && word[len(word)-1]|0x20 == 'h' {
			digits = digits[1:] // 0FFh
		}
		if len(digits) == 1 {
			return append(dst, nibbles[digits[0]]), nil
		}
		if len(digits) == 3 && digits[0] != '0' {
			return dst, p.badWord(start, over255)
		}
		if len(digits) > 2 {
			ev.wide.note(start)
		}
	case decimal && len(digits) == 1:
		ev.bare.note(start)
		ev.digit.note(start)
		return append(dst, nibbles[digits[0]]), nil
	case decimal:
		ev.bare.note(start)
		if len(digits) > 2 || digits[0] != '0' {
			ev.decimal.note(start)
		}
	case ev.numbers > 1 && isHexMnemonic(word):
		return dst, p.badWord(start, "may be hex or a mnemonic; paste the line with its address, or without the mnemonic")
	default:
		ev.bare.note(start)
		ev.bareLetter = true
	}
	if len(digits)%2 != 0 {
		if decimal && p.depth > 0 {
			return dst, p.badWord(start, oddDigits+"; write decimal on a .byte line")
		}
		return dst, p.badWord(start, oddDigits)
	}
	for ; len(digits) > 0; digits = digits[2:] {
		dst = append(dst, pairValue(digits[0], digits[1]))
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

// joinsPairs reports whether the colon or dash at the cursor follows a bare
// pair. Anywhere else it may be a minus sign, a range or a segment address.
func (p *parser) joinsPairs() bool {
	afterPair := isHexDigit(p.peek(-1)) && isHexDigit(p.peek(-2)) && !isWordByte(p.peek(-3))
	beforePair := isHexDigit(p.peek(1)) && isHexDigit(p.peek(2)) && !isWordByte(p.peek(3))
	return afterPair && (beforePair || !isWordByte(p.peek(1)))
}

// semicolon reads a separator (0f;1f) or, after a space, an assembler's comment.
func (p *parser) semicolon() error {
	start, before := p.pos, p.peek(-1)
	p.pos++
	if before > ' ' && before < 0x80 {
		return nil
	}
	p.skipSpace()
	word := p.word()
	if digits, _ := trimHexMark(word); all(digits, isHexDigit) && !isHexMnemonic(word) {
		if p.skipSpace(); len(digits) == 2 || p.atEnd() || p.peek(0) == ';' {
			return p.badWord(start, "may start a comment or separate bytes; start comments with #")
		}
	}
	p.pos = len(p.line)
	return nil
}

func (p *parser) escape(dst []byte) ([]byte, error) {
	hi, lo := p.peek(2), p.peek(3)
	// C would take a third digit into the escape; Go and Python would not.
	if !isHexDigit(hi) || !isHexDigit(lo) || isHexDigit(p.peek(4)) {
		return dst, p.errorAt(p.pos, `\x needs exactly two hex digits`)
	}
	p.pos += len(`\x00`)
	return append(dst, pairValue(hi, lo)), nil
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// quoted reads a string of escapes, or of hex numbers. Among escapes, any other
// character would stand for its own code, so none is taken as hex or dropped.
func (p *parser) quoted(dst []byte, ev *evidence) ([]byte, error) {
	byteString := p.accept("b")
	length := bytes.IndexByte(p.line[p.pos+1:], p.peek(0))
	if length < 0 {
		return dst, p.errorAt(p.pos, "the quote does not end on this line")
	}
	p.pos++
	end := p.pos + length
	escapes := byteString || bytes.IndexByte(p.line[p.pos:end], '\\') >= 0
	var inner evidence
	for p.pos < end {
		var err error
		switch c := p.peek(0); {
		case p.at(`\x`) || p.at(`\X`):
			dst, err = p.escape(dst)
		case escapes:
			err = p.badWord(p.pos, `is not a \x escape`)
		case isWordByte(c):
			dst, err = p.number(dst, &inner)
		case c == ',' || (c == ':' || c == '-') && p.joinsPairs():
			p.pos++
		case !p.skipSpace():
			err = p.badWord(p.pos, notHex)
		}
		if err != nil {
			return dst, err
		}
	}
	p.pos++
	ev.numbers++
	return dst, p.judge(&inner)
}

// Package hextext reads machine code written as hex in the ways people paste
// it, and writes it as source for compilers and assemblers. It never guesses:
// text with two readings is an [*Error].
package hextext

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Error is a fault in the text. Its message quotes the user's text, so it is
// safe to print on a terminal.
type Error struct {
	Line   int // from 1
	Column int // in characters, from 1
	Cause  string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// parser reads a line, and keeps what a multi-line array carries to the next.
type parser struct {
	bits   int // of the mode
	line   []byte
	number int
	pos    int
	Row
	nextAddress uint64 // where the last line ends, if its first word was an address

	depth     int // of open brackets
	inComment bool
}

// parseLine appends the bytes of one line to dst. The line may be
//
//	0f1f00   0F 1F 00   0f:1f:00   0F-1F-00   0x0f1f00   0x0f, 0x1f, 0x00
//	{0xf, 0x1f, 0}   [0x0f,0x1f,0x00]   \x0f\x1f\x00   "\x0f\x1f\x00"
//	db 0Fh, 1Fh, 0   .byte 15, 31, 0
//	401000:  0f 1f 00    nopl (%rax)
//	nopl (%rax)  # encoding: [0x0f,0x1f,0x00]
//
// Blank lines, comments, labels and the headings of a listing append nothing.
func (p *parser) parseLine(dst, line []byte, number int) ([]byte, error) {
	p.line, p.number, p.pos, p.Row = line, number, 0, Row{}
	if p.depth == 0 && !p.inComment {
		if out, ok := appendPlain(dst, line); ok {
			return out, nil
		}
	}
	if p.inComment {
		p.skipBlockComment()
	}
	p.skipBlank()
	if p.skipToEncoding() {
		if list, _, _ := bytes.Cut(p.rest(), []byte("]")); bytes.Contains(list, []byte(",A")) {
			return dst, p.errorAt(p.pos, "the encoding has a fixup, whose bytes are not known yet")
		}
		return p.list(dst)
	}
	if p.atEnd() || p.peek(0) == ';' {
		return dst, nil
	}
	if is, err := p.heading(); is {
		return dst, err
	}
	switch {
	case p.skipAddress():
		return p.listing(dst)
	case p.at("...") || p.at("*"):
		return dst, p.badWord(p.pos, "stands for bytes that are left out; objdump -z and od -v list them")
	case isHexDigit(p.peek(1)) && isHexDigit(p.peek(2)) && (p.followsOn() || dumpRow().Match(line)):
		return dst, p.badWord(p.pos, "may be an address or a swapped word, as in a dump; if it is code, space all its bytes"+bytesAlone)
	}
	if isData, err := p.atDirective(); err != nil {
		return dst, err
	} else if isData {
		return p.directive(dst)
	}
	p.skipDeclaration()
	return p.list(dst)
}

func (p *parser) rest() []byte { return p.line[p.pos:] }

// peek returns the byte at offset i from the cursor, or 0 outside the line.
func (p *parser) peek(i int) byte {
	i += p.pos
	if uint(i) < uint(len(p.line)) {
		return p.line[i]
	}
	return 0
}

func (p *parser) at(s string) bool {
	return len(p.line)-p.pos >= len(s) && string(p.line[p.pos:p.pos+len(s)]) == s
}

func (p *parser) accept(s string) bool {
	if !p.at(s) {
		return false
	}
	p.pos += len(s)
	return true
}

// atEnd reports whether at most a line comment is left.
func (p *parser) atEnd() bool { return p.pos == len(p.line) || p.line[p.pos] == '#' || p.at("//") }

// word consumes a run of letters, digits and underscores.
func (p *parser) word() []byte {
	start, end := p.pos, p.pos
	for end < len(p.line) && isWordByte(p.line[end]) {
		end++
	}
	p.pos = end
	return p.line[start:end]
}

// skipSpace consumes white space, with the invisible characters that web pages
// and joined files bring, and reports whether there was any.
func (p *parser) skipSpace() bool {
	start := p.pos
	for p.pos < len(p.line) {
		r, size := utf8.DecodeRune(p.rest())
		if !unicode.IsSpace(r) && r != '\ufeff' && r != '\u200b' {
			break
		}
		p.pos += size
	}
	return p.pos > start
}

// skipBlank consumes white space and /* */ comments.
func (p *parser) skipBlank() {
	for p.skipSpace(); p.at("/*"); p.skipSpace() {
		p.pos += len("/*")
		p.skipBlockComment()
	}
}

func (p *parser) skipBlockComment() {
	_, after, closed := bytes.Cut(p.rest(), []byte("*/"))
	p.pos, p.inComment = len(p.line)-len(after), !closed
}

func (p *parser) errorAt(pos int, cause string) error {
	return &Error{Line: p.number, Column: utf8.RuneCount(p.line[:pos]) + 1, Cause: cause}
}

// badWord is an error that quotes the word, or else the character, at pos.
func (p *parser) badWord(pos int, problem string) error {
	p.pos = pos
	text := p.word()
	if len(text) == 0 {
		_, size := utf8.DecodeRune(p.rest())
		text = p.rest()[:size]
	}
	return p.errorAt(pos, fmt.Sprintf("%+.40q %s", text, problem))
}

func isDigit(c byte) bool    { return c-'0' < 10 }
func isWordByte(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 || c == '_' }
func isHexDigit(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 6 }
func isPair(w []byte) bool   { return len(w) == 2 && pairAt(w) != 0 }

// all reports whether w has bytes and each of them passes test.
func all(w []byte, test func(byte) bool) bool {
	for _, c := range w {
		if !test(c) {
			return false
		}
	}
	return len(w) > 0
}

// pairs maps two hex digits, loaded as a little-endian word, to validPair plus
// their value, and all else to 0. It is large, but text touches little of it.
var pairs [1 << 16]uint16

const validPair = 0x100

func init() {
	const lower, upper = "0123456789abcdef", "0123456789ABCDEF"
	for i, hi := range lower + upper {
		for j, lo := range lower + upper {
			pairs[lo<<8|hi] = uint16(validPair | i%16<<4 | j%16)
		}
	}
}

func pairAt(text []byte) uint16 { return pairs[binary.LittleEndian.Uint16(text)] }

// appendPlain is the fast path, for what programs write: hex pairs with nothing, or
// with one space, colon or dash, between them. It declines all else.
func appendPlain(dst, line []byte) ([]byte, bool) {
	step, gap := 2, byte(0)
	// "db 90" has a second reading, which the full parser reports.
	if len(line) > 2 && (line[2] == ':' || line[2] == '-' || line[2] == ' ' && (len(line) != 5 || byte(pairAt(line)) != 0xdb)) {
		step, gap = 3, line[2]
	} else if len(line)/2 <= cap(dst)-len(dst) {
		n, err := hex.Decode(dst[len(dst):cap(dst)], line)
		return dst[:len(dst)+n], err == nil
	}
	i := 0
	for ; i+2 <= len(line) && pairAt(line[i:]) != 0 && (gap == 0 || i == 0 || line[i-1] == gap); i += step {
		dst = append(dst, byte(pairAt(line[i:])))
	}
	return dst, i-step+2 == len(line)
}

// Package hextext reads machine code written as hex in the ways people paste
// it, and writes it as source for compilers and assemblers. It never guesses:
// text with two readings is an [*Error].
package hextext

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Error is a fault in the text. Its message quotes the user's text, so it is
// safe to print on a terminal.
type Error struct {
	Line   int // from 1; 0 from Parse, which sees a single line
	Column int // in characters, from 1
	Cause  string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("column %d: %s", e.Column, e.Cause)
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// Parse appends the bytes of one line to dst. The line may be
//
//	0f1f00   0F 1F 00   0f:1f:00   0F-1F-00   0x0f1f00   0x0f, 0x1f, 0x00
//	{0xf, 0x1f, 0}   [0x0f,0x1f,0x00]   \x0f\x1f\x00   "\x0f\x1f\x00"
//	db 0Fh, 1Fh, 0   .byte 15, 31, 0
//	401000:  0f 1f 00    nopl (%rax)
//	nopl (%rax)  # encoding: [0x0f,0x1f,0x00]
//
// Blank lines, comments, labels and the headings of a listing append nothing.
// On an error it returns dst at its old length. It may overwrite dst's spare
// capacity, which must not overlap line, and does not allocate if that suffices.
func Parse(dst, line []byte) ([]byte, error) {
	if out, ok := appendPlain(dst, line); ok {
		return out, nil
	}
	return parseAlone(dst, line)
}

func parseAlone(dst, line []byte) ([]byte, error) {
	var p parser
	out, err := p.parseLine(dst, line)
	if err == nil && p.inComment {
		return dst, p.errorAt(p.commentAt, "the /* comment does not end on this line")
	}
	return out, err
}

// parser reads a line, and keeps what a multi-line array carries to the next.
type parser struct {
	line []byte
	pos  int

	depth     int // of open brackets
	inComment bool
	commentAt int // where the open comment starts, if on this line
}

func (p *parser) parseLine(dst, line []byte) ([]byte, error) {
	p.line, p.pos = line, 0
	out, err := p.anyForm(dst)
	if err != nil {
		return dst, err
	}
	return out, nil
}

func (p *parser) anyForm(dst []byte) ([]byte, error) {
	if p.inComment {
		p.skipBlockComment()
	}
	if p.skipBlank(); p.skipToEncoding() {
		if list, _, _ := bytes.Cut(p.rest(), []byte("]")); bytes.Contains(list, []byte(",A")) {
			return dst, p.errorAt(p.pos, "the encoding has a fixup, whose bytes are not known yet")
		}
		return p.list(dst)
	}
	if p.atEnd() || p.peek(0) == ';' || isHeading(p.rest()) {
		return dst, nil
	}
	if p.at("...") {
		return dst, p.errorAt(p.pos, `"..." stands for bytes that are left out; objdump -z lists them`)
	}
	if p.skipAddress() {
		return p.listing(dst)
	}
	labelled := p.skipLabel()
	if labelled && p.atEnd() {
		return dst, nil
	}
	if isData, err := p.atDirective(labelled); err != nil {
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
	if i += p.pos; uint(i) < uint(len(p.line)) {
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
		c := p.line[p.pos]
		if c == ' ' || '\t' <= c && c <= '\r' {
			p.pos++
			continue
		}
		if c < utf8.RuneSelf {
			break
		}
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
		p.commentAt = p.pos
		p.pos += len("/*")
		p.skipBlockComment()
	}
}

func (p *parser) skipBlockComment() {
	_, after, closed := bytes.Cut(p.rest(), []byte("*/"))
	p.pos, p.inComment = len(p.line)-len(after), !closed
}

func (p *parser) errorAt(pos int, cause string) error {
	return &Error{Column: utf8.RuneCount(p.line[:pos]) + 1, Cause: cause}
}

// badWord is an error that quotes the word, or else the character, at pos.
func (p *parser) badWord(pos int, problem string) error {
	if pos == len(p.line) {
		return p.errorAt(pos, "the end of the line "+problem)
	}
	p.pos = pos
	text, more := p.word(), ""
	const longest = 40
	if len(text) == 0 {
		_, size := utf8.DecodeRune(p.rest())
		text = p.rest()[:size]
	} else if len(text) > longest {
		text, more = text[:longest], "..."
	}
	return p.errorAt(pos, fmt.Sprintf("%+q%s %s", string(text), more, problem))
}

func isDigit(c byte) bool    { return c-'0' < 10 }
func isLetter(c byte) bool   { return (c|0x20)-'a' < 26 }
func isWordByte(c byte) bool { return isDigit(c) || isLetter(c) || c == '_' }
func isHexDigit(c byte) bool { return nibbles[c] < 16 }
func isPair(w []byte) bool   { return len(w) == 2 && nibbles[w[0]]|nibbles[w[1]] < 16 }

// all reports whether w has bytes and each of them passes test.
func all(w []byte, test func(byte) bool) bool {
	for _, c := range w {
		if !test(c) {
			return false
		}
	}
	return len(w) > 0
}

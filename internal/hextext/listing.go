package hextext

import (
	"bytes"
	"regexp"
	"sync"
	"unicode/utf8"
)

// heading matches the lines of a listing or a source file that hold no code.
var heading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` +
		`[[:xdigit:]]+ <.*>:` + // objdump: a symbol
		`|\S.*:\s+file format \S.*` +
		`|Disassembly of section .*:` +
		`|In archive .*:` +
		`|[[:xdigit:]]+:\s+(?:R_|IMAGE_REL_|X86_64_RELOC_)\w+\s.*` + // objdump -r
		`|Dump of assembler code .*:|End of assembler dump\.` + // gdb
		`|\.text` + // llvm-mc
		`|(?:\w+ )+\w+_len = \d+;` + // xxd -i, and Format
		`)\s*$`)
})

func isHeading(text []byte) bool {
	// Lines of code, which are nearly all, must not pay for the expression.
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return false
	}
	likely := text[len(text)-1] == ':' || text[0] == '.' && len(text) == len(".text")
	for _, hint := range [...]string{"file format ", "R_", "_REL", "_len = ", "End of "} {
		likely = likely || bytes.Contains(text, []byte(hint))
	}
	return likely && heading().Match(text)
}

// skipToEncoding moves to the list in llvm-mc's "# encoding: [0x90]".
func (p *parser) skipToEncoding() bool {
	const tag = "# encoding: ["
	i := bytes.Index(p.rest(), []byte(tag))
	// After an earlier comment sign, the whole instruction is commented out.
	if i < 0 || p.at("//") || p.at(";") || p.at("#") && i > 1 {
		return false
	}
	p.pos += i + len(tag) - 1
	return true
}

// skipAddress consumes objdump's "401000: " or gdb's "=> 0x401000 <f+4>: ".
func (p *parser) skipAddress() bool {
	start := p.pos
	if p.accept("=>") {
		p.skipSpace()
	}
	digits, _ := trimHexMark(p.word())
	if p.at(" <") {
		p.pos += max(bytes.Index(p.rest(), []byte(">:"))+1, 0)
	}
	if all(digits, isHexDigit) && p.accept(":") && p.skipSpace() && !p.atEnd() {
		first := p.pos
		// Not "0f: 1f: 00", nor a label as in "f: db 0x90" or "f: .byte 1".
		isData, _ := p.atDirective(false)
		if p.word(); p.peek(0) != ':' && (!isData || isDigit(digits[0]) || p.atListingDB(first)) {
			p.pos = first
			return true
		}
	}
	p.pos = start
	return false
}

// atListingDB reports whether the "db" at pos is the first byte of an x87
// instruction in a listing: no comma or 0x follows it, but a pair or a gap.
func (p *parser) atListingDB(pos int) bool {
	q := parser{line: p.line, pos: pos}
	if !q.accept("db ") {
		return false
	}
	return q.skipSpace() || isPair(q.word()) && q.peek(0) != ','
}

// listing reads the byte column of a disassembly, and drops the instruction.
func (p *parser) listing(dst []byte) ([]byte, error) {
	for count, wideGap := 0, false; ; count++ {
		start := p.pos
		word := p.word()
		switch {
		case isPair(word) && wideGap:
			return dst, p.badWord(start, "after the gap may be a byte or part of the instruction")
		case isPair(word):
			dst = append(dst, pairValue(word[0], word[1]))
		case count == 0:
			return dst, p.badWord(start, "follows an address, where a byte of two hex digits should be")
		case len(word) > 0 && isDigit(word[0]) || all(word, isHexDigit) && !isHexMnemonic(word):
			return dst, p.badWord(start, "is neither a byte of two hex digits nor a mnemonic")
		default:
			return dst, nil
		}
		end := p.pos
		if !p.skipSpace() && !p.atEnd() {
			return dst, p.badWord(end, notHex)
		}
		wideGap = p.peek(-1) == '\t' || utf8.RuneCount(p.line[end:p.pos]) > 1
	}
}

// isHexMnemonic reports whether word is an x86 mnemonic made of hex digits.
func isHexMnemonic(word []byte) bool {
	if len(word) < 3 || len(word) > 4 {
		return false
	}
	for _, m := range [...]string{"aaa", "aad", "aadd", "adc", "adcb", "add", "addb", "daa", "dec", "decb", "fadd"} {
		if bytes.EqualFold(word, []byte(m)) {
			return true
		}
	}
	return false
}

package hextext

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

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

// A Row is what a line of a listing says besides its bytes.
type Row struct {
	Listed  bool // the line starts with an address
	Address uint64
	Text    []byte // the instruction; none where objdump wraps a long one
	Data    bool   // the text is the bytes as characters, which is an error
}

// ParseRow reads one line. With an error, it still returns what came before the fault.
func ParseRow(line []byte, number int) (Row, []byte, error) {
	p := parser{}
	code, err := p.parseLine(nil, line, number)
	return p.Row, code, err
}

// skipAddress consumes objdump's "401000: " or gdb's "=> 0x401000 <f+4>: ".
func (p *parser) skipAddress() bool {
	start := p.pos
	p.accept("=>")
	p.skipSpace()
	digits, _ := trimHexMark(p.word())
	if p.at(" <") {
		p.pos += max(bytes.Index(p.rest(), []byte(">:"))+1, 0)
	}
	if all(digits, isHexDigit) && p.accept(":") && p.skipSpace() && !p.atEnd() {
		if address, err := strconv.ParseUint(string(digits), 16, 64); err == nil {
			p.Row = Row{Listed: true, Address: address}
			p.skipArrows()
			return true
		}
	}
	p.pos = start
	return false
}

// skipArrows consumes what objdump --visualize-jumps draws before the bytes.
func (p *parser) skipArrows() {
	rest := p.rest()
	p.pos += bytes.LastIndexByte(rest[:len(rest)-len(bytes.TrimLeft(rest, ` |-+>X/\,'`))], ' ') + 1
}

const (
	bytesAlone = "; give the bytes alone (xxd -p, od -An -v -tx1) or a disassembly (objdump -dz, gdb's disassemble /r)"
	inDump     = "is in a dump, or a listing without bytes" + bytesAlone
)

// listing reads the byte column of a disassembly, and drops the instruction.
func (p *parser) listing(dst []byte) ([]byte, error) {
	for first, wideGap := len(dst), false; ; {
		start := p.pos
		p.Text = p.rest()
		if p.atEnd() {
			p.Text = nil
		}
		word := p.word()
		end := p.pos
		switch {
		case isPair(word) && !wideGap && (p.skipSpace() || p.atEnd()):
			dst = append(dst, byte(pairAt(word)))
			wideGap = p.peek(-1) == '\t' || utf8.RuneCount(p.line[end:p.pos]) > 1
		case isTextColumn(p.line[start:], dst[first:]):
			p.Data = true
			fallthrough
		case len(dst) == first || p.Text == nil && p.at0x(),
			len(word) > 0 && isDigit(word[0]) || all(word, isHexDigit) && !isHexMnemonic(word):
			return dst, p.badWord(start, inDump)
		default:
			return dst, nil
		}
	}
}

// at0x reports whether the line's address is gdb's, whose x command may print decimal.
func (p *parser) at0x() bool { return bytes.HasPrefix(bytes.TrimSpace(p.line), []byte("0x")) }

// isTextColumn reports whether text is code as xxd shows it beside the hex.
func isTextColumn(text, code []byte) bool {
	return len(text) > 0 && slices.EqualFunc(bytes.TrimSpace(text), bytes.Trim(code, " "), func(t, c byte) bool { return t == c || t == '.' })
}

// followsOn reports whether the first words of this line and the last differ by the bytes between them.
func (p *parser) followsOn() bool {
	q, expected := *p, p.nextAddress
	address, err := strconv.ParseUint(string(q.word()), 16, 64)
	code, _ := q.list(nil)
	p.nextAddress = 0
	if err == nil && len(code) > 0 {
		p.nextAddress = address + uint64(len(code))
	}
	return expected != 0 && address == expected
}

// dumpRow matches a row of od, hexdump and their like, whose address has no colon.
// Code in groups, as in "31c0 0f1f4000 c3", must differ from all of these.
var dumpRow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(`(?i)^(?:\pZ|\s)*(?:`+
		`(?:00HH|7ffH{5}|ffffHH|\d{6})H*[\pZ\s]+H`+ // few instructions start as these addresses do
		`|(?:H{4,9}|H{12}|H{16})(?:[\pZ\s]+HH){2,}[\pZ\s]*(?:$|[#/;|>])`+ // one long word, then single bytes
		`)|^(?: H{4}){2,}$|^(?: H{8}){2,}$|^(?: H{16}){2}$`, // od -An -x, which swaps the bytes
		"H", "[0-9a-f]"))
})

// isHexMnemonic reports whether word is an x86 mnemonic made of hex digits.
func isHexMnemonic(word []byte) bool {
	mnemonics := [...]string{"aaa", "aad", "aadd", "adc", "adcb", "add", "addb", "daa", "dec", "decb", "fadd"}
	return len(word) > 2 && slices.ContainsFunc(mnemonics[:], func(m string) bool { return bytes.EqualFold(word, []byte(m)) })
}

package hextext

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// GNU objdump translates its headings, and each language has its own words and
// their own order. So this file knows a translated heading by its shape alone.

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const (
	proseWord  = `[^\s\d.,;_=(){}\[\]<>#/*%$\\]+`
	formatName = `(?:elf32|elf64|pei?|mach-o|coff)-[\w-]+`
)

// fileHeadings have the file's name as their first group, and its format as their second.
var fileHeadings = []func() *regexp.Regexp{
	pattern(`^(\S.*):\s+file format (\S.*)$`),
	pattern(`^([^\t]+?)(?:[:：] +| {6})(?:` + proseWord + ` )+(` + formatName + `)$`),
	pattern(`^([^\t]+?)(?:[:：] {4,5}| {6})(?:` + proseWord + ` )+(binary)$`),
	pattern(`^([^\t]+?): {5}(` + formatName + `|binary)(?: ` + proseWord + `)+$`), // Turkish
}

// FileHeading reads a line such as "a.o:     file format elf64-x86-64", in any language.
func FileHeading(line []byte) (name, format string, ok bool) {
	if !containsAny(line, "file format ", " elf32-", " elf64-", " pe-", " pei-", " mach-o-", " coff-", " binary") {
		return "", "", false
	}
	for _, heading := range fileHeadings {
		if m := heading().FindSubmatch(line); m != nil {
			return string(m[1]), string(m[2]), true
		}
	}
	return "", "", false
}

// phrase matches words around one name, and then a colon. The name is its group, unless it is a word like the others.
var phrase = pattern(`^(?:` + proseWord + ` )*(?:(\S*[._\d]\S*) ?)?(?:` + proseWord + ` ?)*[:：]$`)

// PhraseHeading reads what may be a translation of "Disassembly of section .text:" or of
// "In archive lib.a:", and returns the name. A line of source code can have that shape too.
func PhraseHeading(line []byte) (name string, ok bool) {
	if !endsInColon(line) {
		return "", false
	}
	text := strings.ReplaceAll(string(line), "\u00a0", " ")
	m := phrase().FindStringSubmatch(text)
	words := strings.Fields(strings.TrimRight(text, ":："))
	if m == nil || len(words) < 2 || isDigit(text[0]) || all([]byte(words[0]), isHexDigit) {
		return "", false
	}
	if m[1] == "" {
		return words[len(words)-1], true
	}
	return m[1], true
}

func endsInColon(line []byte) bool {
	return bytes.HasSuffix(line, []byte(":")) || bytes.HasSuffix(line, []byte("："))
}

func containsAny(text []byte, hints ...string) bool {
	for _, hint := range hints {
		if bytes.Contains(text, []byte(hint)) {
			return true
		}
	}
	return false
}

// otherHeadings matches the other lines of a listing or a source file that hold no code.
var otherHeadings = pattern(`^(?:` +
	`[[:xdigit:]]+ <.*>:` + // objdump: a symbol
	`|Disassembly of section .*:` +
	`|In archive .*:` +
	`|[[:xdigit:]]+:\s+(?:R_|IMAGE_REL_|X86_64_RELOC_)\w+\s.*` + // objdump -r
	`|Dump of assembler code .*:|End of assembler dump\.` + // gdb
	`|\.text|[A-Za-z_.$][\w.$]*:` + // llvm-mc, and a label
	`|(?:\w+ )+\w+_len = \d+;` + // xxd -i, and Format
	`)\s*$`)

// heading reports whether the line is one, and checks a listing's file format against the mode.
func (p *parser) heading() (bool, error) {
	text := bytes.TrimSpace(p.rest())
	if bytes.Contains(text, []byte("\u00a0")) {
		text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))
	}
	if _, format, ok := FileHeading(text); ok {
		return true, p.checkFormat(format)
	}
	if _, ok := PhraseHeading(text); ok {
		return true, nil
	}
	// Lines of code, which are nearly all, must not pay for the expression.
	likely := endsInColon(text) || string(text) == ".text" || containsAny(text, "R_", "_REL", "_len = ", "End of ")
	return likely && otherHeadings().Match(text), nil
}

// checkFormat lets a 32-bit file hold 16-bit code.
func (p *parser) checkFormat(format string) error {
	wide := strings.HasSuffix(format, "x86-64") || strings.HasSuffix(format, "x86_64")
	switch {
	case wide && p.bits != 64:
		return p.errorAt(p.pos, "the listing is of 64-bit code: give --mode 64")
	case strings.HasSuffix(format, "386") && p.bits == 64:
		return p.errorAt(p.pos, "the listing is of 32-bit code: give --mode 32")
	}
	return nil
}

package object

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nopdiff/nopdiff/internal/hextext"
	"github.com/nopdiff/nopdiff/oracle"
)

// A dialect reads one family of listings, and passes over the lines that are not its own.
type dialect interface {
	read(line []byte, number int) error
	// finish returns the objects, or none if no line was its own.
	finish() ([]*Object, error)
}

// ReadListing reads a disassembly by its addresses: that of V8, HotSpot, objdump,
// llvm-objdump or gdb. mode, unless 0, is for one that does not state its own.
// Any other text is [ErrUnknown].
func ReadListing(name string, text io.Reader, mode oracle.Mode) ([]*Object, error) {
	dialects := []dialect{&v8Listing{}, &hotSpotListing{}, &disassembly{name: name, mode: mode}}
	var buffer []byte
	var unreadable error
	for lines := hextext.NewReader(text); unreadable == nil; {
		var chunk hextext.Chunk
		chunk, unreadable = lines.Next(buffer)
		number := chunk.FirstLine
		for line := range bytes.Lines(chunk.Text) {
			if bytes.IndexByte(line, '\x1b') >= 0 {
				line = colour().ReplaceAll(line, nil)
			}
			for _, d := range dialects {
				if err := d.read(bytes.TrimSpace(line), number); err != nil {
					return nil, err
				}
			}
			number++
		}
		buffer = chunk.Text
	}
	var all []*Object
	for _, d := range dialects {
		objects, err := d.finish()
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	if len(all) == 0 {
		return nil, ErrUnknown
	} else if !errors.Is(unreadable, io.EOF) {
		return nil, unreadable
	}
	for _, o := range all {
		o.Name = cmp.Or(o.Name, name)
		o.sort()
	}
	return all, nil
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// hexNumber reads digits that a pattern has matched.
func hexNumber(digits []byte) uint64 {
	n, _ := strconv.ParseUint(string(digits), 16, 64)
	return n
}

var (
	colour         = pattern(`\x1b\[[0-9;]*m`)
	sectionHeading = pattern(`^Disassembly of section (.*):$`)
	symbolHeading  = pattern(`^(?:[0-9a-f]{8,16} <(.*)>(?: \(.*0x\w+\))?|Dump of assembler code (?:for function (.*)|from .*)):$`)
	relocationRow  = pattern(`(?:^|\s)([0-9a-f]{1,16}):\s+(?:R_|IMAGE_REL_|X86_64_RELOC_|GENERIC_RELOC_|DISP32|dir32)`)
	// dataSection matches what objdump -D lists besides code.
	dataSection = pattern(`^\.(?:[rtpx]?data|rodata|t?bss|eh_fram|gcc_except|note|comment|z?debug|dyn|got|rel|interp|gnu[._](?:hash|version|debug)|` +
		`hash|group|s\w+tab$|\w+_array|[cd]tors|[ie]data|rsrc|llvm_)|^__(?:DATA|LD|DWARF|mcount_loc|patchable)|,__(?:const|cstring|eh_frame|unwind|literal|gcc_except)`)
	wideRegister  = pattern(`\br(?:[a-d]x|[sd]i|[sbi]p|[0-9]+[dwb]?)\b`)
	narrowAddress = pattern(`(?:[(\[]|push\w*\s+|pop\w*\s+)%?e(?:[a-d]x|[sd]i|[sb]p)\b`)
)

// A disassembly is the output of objdump, llvm-objdump or gdb, or rows cut from it.
type disassembly struct {
	name string
	mode oracle.Mode

	objects []*Object
	unit    listedFile
	headed  bool  // a heading has shown that this is a listing, which may have source between its rows
	mixed   bool  // some line is no row, so without a heading the text is no listing
	noBytes error // the first row without bytes

	// phrase is the name in the last line, if that may be a translated heading. It is a section's if a symbol's follows.
	phrase string
}

// A listedFile is the part of a disassembly that is about one file.
type listedFile struct {
	Object
	section     *Section // the last, if rows may go on from it
	sectionName string
	symbol      string // that the next row starts
	opening     bool   // the next row starts a symbol
	zeros       bool   // "..." came before the next row
	start       int    // of the last symbol
	doubtful    bool   // objdump lists data under a symbol too
	returns     bool   // the symbol has a RET
	invalid     bool   // or an invalid instruction

	wide, narrow bool // what the operands show of the mode
	relocations  bool // are listed
}

func (d *disassembly) read(line []byte, number int) error {
	u := &d.unit
	if len(line) == 0 || d.readHeading(line) {
		return nil
	}
	if bytes.Contains(line, []byte("R_")) || bytes.Contains(line, []byte("_REL")) || bytes.Contains(line, []byte("32\t")) {
		if m := relocationRow().FindSubmatchIndex(line); m != nil {
			address := hexNumber(line[m[2]:m[3]])
			line, u.relocations = line[:m[0]], true // objdump -w puts it after the instruction
			defer func() {
				if u.section != nil {
					u.section.addRelocation(address - u.section.Address)
				}
			}()
		}
	}
	if d.mixed && !d.headed {
		return nil
	}
	row, code, err := hextext.ParseRow(line, number)
	switch {
	case !row.Listed && (err != nil || len(code) > 0), err != nil && !d.headed:
		d.mixed = true
	case !row.Listed:
	case len(code) == 0:
		d.noBytes = cmp.Or(d.noBytes, err)
	case err != nil && !row.Data:
		return err
	case u.Format == "binary" || !dataSection().MatchString(u.sectionName):
		return u.add(row, code)
	}
	return nil
}

func (d *disassembly) readHeading(line []byte) bool {
	u, phrase := &d.unit, d.phrase
	d.phrase, _ = hextext.PhraseHeading(line)
	if string(line) == "..." {
		u.zeros = true
		return true
	}
	if name, format, ok := hextext.FileHeading(line); ok {
		d.endFile()
		u.Name, u.Format = name, format
	} else if line[len(line)-1] != ':' {
		return false
	} else if m := sectionHeading().FindSubmatch(line); m != nil {
		d.phrase = ""
		u.startSection(string(m[1]))
	} else if m := symbolHeading().FindSubmatch(line); m != nil {
		if phrase != "" && m[1] != nil {
			u.startSection(phrase)
		}
		u.endSymbol()
		u.opening, u.symbol = true, string(m[1])+string(m[2])
		u.doubtful = m[1] != nil && u.Format != "binary"
	} else {
		return false
	}
	d.headed = true
	return true
}

func (u *listedFile) startSection(name string) {
	u.endSymbol()
	u.section, u.sectionName = nil, name
}

// mostZeros bounds what "..." may stand for, and so the memory. A longer run is cut to it.
const mostZeros = 4096

func (u *listedFile) add(row hextext.Row, code []byte) error {
	s := u.section
	if s != nil && u.zeros && row.Address >= s.Address+uint64(len(s.Code)) {
		s.Code = append(s.Code, make([]byte, min(row.Address-s.Address-uint64(len(s.Code)), mostZeros))...)
	}
	if s == nil || row.Address != s.Address+uint64(len(s.Code)) {
		u.endSymbol()
		s = &Section{Name: u.sectionName, Address: row.Address}
		u.section, u.Sections, u.opening = s, append(u.Sections, s), true
	}
	if u.opening {
		u.start = len(s.Code)
	}
	at := len(s.Code)
	s.Code = append(s.Code, code...)
	if len(s.Code) > MaxSection {
		return errors.New("a section is over 2 GiB, the limit")
	}
	if u.opening && u.symbol != u.sectionName {
		s.addSymbol(u.symbol, uint64(at), 0)
	}
	u.opening, u.zeros, u.symbol = false, false, ""
	switch {
	case row.Data:
		s.addData(uint64(at), uint64(len(code)))
	case len(code) == 5 && code[0]&^1 == 0xe8, len(code) == 6 && code[0] == 0x0f && code[1]&0xf0 == 0x80:
		s.jumpFields = append(s.jumpFields, len(s.Code)-4)
	}
	u.returns = u.returns || bytes.HasPrefix(row.Text, []byte("ret"))
	u.invalid = u.invalid || bytes.Contains(row.Text, []byte("(bad)")) || bytes.HasPrefix(row.Text, []byte("<unknown>"))
	if !u.wide && (u.Format == "" || u.Format == "binary") {
		u.wide, u.narrow = wideRegister().Match(row.Text), u.narrow || narrowAddress().Match(row.Text)
	}
	return nil
}

// endSymbol makes the rows since the last symbol a function, or only a label if they may be data.
func (u *listedFile) endSymbol() {
	if s := u.section; s != nil && u.start < len(s.Code) {
		if !u.doubtful || u.returns && !u.invalid {
			s.addFunction(uint64(u.start), uint64(len(s.Code)-u.start))
		} else {
			s.addLabel(uint64(u.start))
		}
		u.start = len(s.Code)
	}
	u.returns, u.invalid = false, false
}

func (d *disassembly) endFile() {
	u := d.unit
	d.unit = listedFile{}
	u.endSymbol()
	if len(u.Sections) == 0 && u.Format == "" {
		return
	}
	o := &u.Object
	o.OpenEnded = true
	switch {
	case strings.HasSuffix(u.Format, "86-64"), strings.HasSuffix(u.Format, "86_64"):
		o.Mode = oracle.Mode64
	case strings.HasSuffix(u.Format, "386") && d.mode != oracle.Mode16:
		o.Mode = oracle.Mode32
	case strings.HasSuffix(u.Format, "386"), u.Format == "", u.Format == "binary":
		o.Dump, o.Mode = u.Format == "" || u.Format == "binary", cmp.Or(d.mode, oracle.Mode64)
		if d.mode == 0 && u.narrow && !u.wide {
			o.Mode = oracle.Mode32
		}
	}
	// The sections of a relocatable object count from 0. Without -r, its jumps seem to lead where they will not.
	o.Linked = !o.Dump && !u.relocations && !slices.ContainsFunc(o.Sections, func(s *Section) bool { return s.Address == 0 })
	if !o.Linked && !o.Dump && !u.relocations {
		for _, s := range o.Sections {
			s.Relocations = slices.DeleteFunc(s.jumpFields, func(at int) bool {
				return strings.HasPrefix(u.Format, "elf64") && word(s.Code[at:at+4]) != 0
			})
		}
	}
	o.sortSections()
	d.objects = append(d.objects, o)
}

func (d *disassembly) finish() ([]*Object, error) {
	d.endFile()
	if !d.headed && d.mixed {
		return nil, nil
	}
	hasCode := false
	for _, o := range d.objects {
		if o.Mode == 0 {
			return nil, fmt.Errorf("%w: it is a listing of a file in the format %q", ErrForeign, o.Format)
		}
		hasCode = hasCode || len(o.Sections) > 0
		o.Format = fmt.Sprintf("listing, %d-bit", o.Mode)
		if len(d.objects) > 1 {
			o.Name = d.name + "(" + o.Name + ")"
		} else {
			o.Name = d.name
		}
	}
	if d.headed && !hasCode {
		return nil, cmp.Or(d.noBytes, errors.New("the listing has no code: make it with objdump -d, or gdb's disassemble /r"))
	}
	return d.objects, nil
}

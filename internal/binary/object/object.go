// Package object reads the executable sections of x86 binaries, and what the
// file says about them: where functions, data and relocations lie.
package object

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
)

// MaxSection is the most bytes that one section, table or raw dump may have.
const MaxSection = 1<<31 - 1

// An Object is one program, library, relocatable object or dump.
type Object struct {
	Name     string // of an archive's member: "libc.a(printf.o)"
	Format   string
	Mode     oracle.Mode
	Sections []*Section // if Linked, sorted by address; a jitdump gives its own through EachPart

	// Linked is false where each section has addresses of its own.
	Linked bool
	// Dump is set for raw bytes and JIT code, whose jumps and calls may lead anywhere.
	Dump bool
	// OpenEnded is set if each function only reaches up to the next name, and so may be several, as in a listing of a stripped program.
	OpenEnded bool
	// JIT is set if each section is one whole function.
	JIT bool
	// Entry is the address at which a program starts, or 0.
	Entry uint64
	// Compiled is set if the object has patch sites, and names a C compiler among its makers. Clang says that it is one of them.
	Compiled, Clang bool
	// TableBase is what jump tables may count from: the GOT in ELF, the image in PE.
	TableBase uint64
	// Unread counts the bytes that may be code and are in no section, such as the tail of a cut-off jitdump.
	Unread int64

	memory  []mapping
	jitdump *jitdumpReader // that has the sections
}

// A Section is executable bytes. Its offsets count from the start of Code.
type Section struct {
	Name    string
	Address uint64
	Code    []byte

	Functions   []Span // sorted and disjoint: overlapping ones are joined. An empty one only says where something starts
	Starts      []int  // of functions, whether or not their size is known
	Labels      []int  // places that are named or pointed at, and may be code or data; sorted
	Data        []Span // declared to be no code
	Relocations []int  // where the linker has yet to write a value
	PatchSites  []PatchSite
	Altered     int // how many bytes at the end the file's writer may have replaced

	jumpFields []int // of a listing: the 32-bit distances, which may be unlisted relocations
	symbols    []symbol
	lookups    int // of symbols
	recent     int // just before the last answer of firstEndingAfter
}

// A Span is the offsets from Start up to End.
type Span struct{ Start, End int }

type symbol struct {
	name         string
	offset, size int // size is 0 if unknown
}

// Raw makes an object of bytes that the user declares to be code. They are
// entered at the first, unless they start with a header or a table.
func Raw(name, format string, code []byte, mode oracle.Mode, base uint64) *Object {
	section := &Section{Address: base, Code: code}
	section.addFunction(0, uint64(len(code)))
	if startsWithTable(code, mode) {
		section.Starts = nil
	}
	return &Object{Name: name, Format: format, Mode: mode, Dump: true, Sections: []*Section{section}}
}

func header(file *io.SectionReader) []byte {
	head := make([]byte, 64)
	n, _ := file.ReadAt(head, 0) // a short header matches no format
	return head[:n]
}

func readOne(name string, file *io.SectionReader) (*Object, error) {
	from := newSource(name, file)
	from.fail(from.readFormat())
	if from.err != nil {
		return nil, fmt.Errorf("%s: %w", name, from.err)
	}
	from.sort()
	return from.Object, nil
}

// readFormat returns a fault past which nothing could be read.
func (s *source) readFormat() (err error) {
	defer func() {
		// Go's debug packages are documented to panic on some malformed files.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("corrupt file: %v", cause)
		}
	}()
	switch head := header(s.whole); {
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		return readELF(s)
	case isMachO(head):
		return readMachO(s)
	case isCompressedKernel(s.whole):
		return errCompressedKernel
	case isPE(head, s.whole), isCOFF(head, s.whole.Size()):
		return readPE(s)
	case isBigCOFF(head):
		return readBigCOFF(s)
	case bytes.HasPrefix(head, []byte(jitdumpMagic)):
		return s.readJitdump(s.whole)
	default:
		return unknownFormat(head)
	}
}

func (o *Object) sort() {
	for _, section := range o.Sections {
		section.sort()
	}
}

func (o *Object) sortSections() {
	if o.Linked {
		slices.SortStableFunc(o.Sections, func(a, b *Section) int { return cmp.Compare(a.Address, b.Address) })
	}
}

// Locate finds an address of a linked object: the index of its section, and the offset in it.
func (o *Object) Locate(address uint64) (section, offset int, ok bool) {
	i, exact := slices.BinarySearchFunc(o.Sections, address, func(s *Section, a uint64) int { return cmp.Compare(s.Address, a) })
	if !exact {
		i--
	}
	if !o.Linked || i < 0 || address-o.Sections[i].Address >= uint64(len(o.Sections[i].Code)) {
		return 0, 0, false
	}
	return i, int(address - o.Sections[i].Address), true
}

func (o *Object) addFunction(address, size uint64) {
	if i, offset, ok := o.Locate(address); ok {
		o.Sections[i].addFunction(uint64(offset), size)
	}
}

func (o *Object) addLabel(address uint64) {
	if i, offset, ok := o.Locate(address); ok {
		o.Sections[i].addLabel(uint64(offset))
	}
}

// span cuts a range that the file states down to the section.
func (s *Section) span(offset, size uint64) (Span, bool) {
	total := uint64(len(s.Code))
	if offset >= total {
		return Span{}, false
	}
	return Span{int(offset), int(offset + min(size, total-offset))}, true
}

// addFunction takes a size of 0 for unknown.
func (s *Section) addFunction(offset, size uint64) {
	if span, ok := s.span(offset, size); ok {
		s.Starts = append(s.Starts, span.Start)
		if size > 0 {
			s.Functions = append(s.Functions, span)
		}
	}
}

func (s *Section) addLabel(offset uint64) {
	if span, ok := s.span(offset, 0); ok {
		s.Labels = append(s.Labels, span.Start)
	}
}

func (s *Section) addData(offset, size uint64) {
	if span, ok := s.span(offset, max(size, 1)); ok {
		s.Data = append(s.Data, span)
	}
}

func (s *Section) addRelocation(offset uint64) {
	if span, ok := s.span(offset, 0); ok {
		s.Relocations = append(s.Relocations, span.Start)
	}
}

func (s *Section) addSymbol(name string, offset, size uint64) {
	if span, ok := s.span(offset, size); ok && name != "" {
		s.symbols = append(s.symbols, symbol{name, span.Start, span.End - span.Start})
	}
}

func (s *Section) sort() {
	slices.Sort(s.Labels)
	s.Labels, s.Functions, s.Data = slices.Compact(s.Labels), joined(s.Functions), joined(s.Data)
}

func joined(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	out := spans[:0]
	for _, span := range spans {
		if last := len(out) - 1; last >= 0 && span.Start < out[last].End {
			out[last].End = max(out[last].End, span.End)
		} else {
			out = append(out, span)
		}
	}
	return out
}

// Function returns the function that holds an offset. If none does, it returns
// the gap between functions that holds it.
func (s *Section) Function(offset int) (span Span, inside bool) {
	i := s.firstEndingAfter(offset)
	gap := Span{0, len(s.Code)}
	if i < len(s.Functions) {
		if s.Functions[i].Start <= offset {
			return s.Functions[i], true
		}
		gap.End = s.Functions[i].Start
	}
	if i > 0 {
		gap.Start = s.Functions[i-1].End
	}
	return gap, false
}

// firstEndingAfter gives the index of a function. Most questions come in order, so it first looks near its last answer.
func (s *Section) firstEndingAfter(offset int) int {
	const near = 4
	from, functions := 0, s.Functions
	if last := s.recent + near; last < len(functions) && functions[s.recent].End <= offset && offset < functions[last].End {
		from, functions = s.recent, functions[s.recent:last]
	}
	i, _ := slices.BinarySearchFunc(functions, offset+1, func(f Span, end int) int { return f.End - end })
	s.recent = max(from+i-1, 0)
	return from + i
}

// Symbol names the function or label that holds an offset, or is "".
func (s *Section) Symbol(offset int) string {
	const fewLookups = 32 // few files have more findings than this, so the sort waits until then
	compare := func(a, b symbol) int { return cmp.Or(a.offset-b.offset, a.size-b.size) }
	candidates := s.symbols
	s.lookups++
	if s.lookups == fewLookups {
		slices.SortStableFunc(s.symbols, compare)
	} else if s.lookups > fewLookups {
		i, _ := slices.BinarySearchFunc(s.symbols, offset+1, func(sym symbol, next int) int { return sym.offset - next })
		candidates = s.symbols[max(i-1, 0):i]
	}
	var nearest symbol
	for _, sym := range candidates {
		if sym.offset <= offset && compare(sym, nearest) >= 0 {
			nearest = sym
		}
	}
	if nearest.size > 0 && offset >= nearest.offset+nearest.size {
		return ""
	}
	// A label says nothing of a nameless function that starts after it.
	if function, inside := s.Function(offset); nearest.size == 0 && inside && function.Start > nearest.offset {
		return ""
	}
	return nearest.name
}

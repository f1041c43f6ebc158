package layout

import "github.com/nopdiff/nopdiff/oracle"

// An Image is code at an address, with what is known of its parts. A reply
// makes one, and so does each section of a binary. It is all that a rule sees.
type Image struct {
	Mode    oracle.Mode
	Address uint64
	Code    []byte
	Bundle  int // the size of the bundles that the code is laid out in, or 0

	Spans []Span // in order; a binary has too many to list, and gives them one by one
	Marks []Mark
	Sites []Site

	// These are of a layout.
	Items   []Item
	AsksJCC bool        // it has the item jcc
	Labels  map[int]int // the span of each
	Lost    *Spot       // if the spans end early: the first item that is not where it must be, or the number of items if the code goes on after them
	Reading

	parts []Part // that the spans point to
}

// A Span is some bytes of an image that are there for one purpose.
type Span struct {
	At, End int
	Role    Role
	Part    *Part // in a layout

	Confidence Confidence

	Unreached      bool     // execution does not come here
	StartsFunction bool     // as far as symbols and unwind tables tell
	BeforeFunction bool     // it is fill that ends where a function starts
	AfterEntryJump bool     // it is no instruction, and follows a jump that starts a function
	Prefixed       bool     // it is an instruction whose prefixes may have been added as padding
	Entry          Entry    // of trap fill
	Landing        *Landing // of a direct jump or call, if that is not the start of an instruction
}

// A Role is what a span is for.
type Role uint8

// The roles.
const (
	Padding     Role = iota // execution may pass through it
	TrapFill                // execution must stop wherever it enters
	Zeros                   // a linker's fill
	Instruction             // one, which is no padding
	Marker                  // the instructions of a mark
	Data                    // bytes that are no code
	Unknown                 // part of a function that could not be read
)

// Confidence is how sure it is that a span is code and has its role.
type Confidence uint8

// The levels of confidence.
const (
	Proven  Confidence = iota // every span of a reply; in a binary, what the file states or control flow shows
	Guessed                   // the bytes may be data or misread, so a fault in them is only a note
)

// An Entry is how execution comes into trap fill, which it must not.
type Entry uint8

// The entries.
const (
	NotEntered Entry = iota
	FallenInto
	JumpedInto
)

// A Landing is the instruction in whose middle a branch arrives.
type Landing struct {
	Target  uint64
	Address uint64 // of the instruction
	Code    []byte
	Role    Role
	Stale   bool // padding near it or on the way explains the miss
}

// A Mark is an IACA or SSC mark, with any UD2 that belongs to it.
type Mark struct {
	At, End int
	Form    string
	Tag     uint32
}

// A Site is a place that a table in a binary lists for patching.
type Site struct {
	At          int
	Table       string
	OneCall     bool // it is a call, or one NOP in its place
	Misplaced   bool // an instruction runs across At
	Size, Usual int  // the bytes of its NOPs, and of most sites in the table
	Intact      bool // the code around it shows that a compiler chose its size
}

// Image makes an image of the reply to the request, in the memory of an earlier one.
func (r *Request) Image(code []byte, reading Reading, image *Image) {
	span := Span{End: len(code)}
	*image = Image{Mode: r.Mode, Address: r.Pos, Code: code, Bundle: r.BundleSize(), Spans: image.Spans[:0],
		Labels: image.Labels, parts: image.parts[:0]}
	switch r.Op {
	case Layout:
		image.Items, image.Reading = r.Items, reading
		image.Bundle, image.AsksJCC = Settings(image.Items)
		image.match()
		return
	case Trap:
		span.Role = TrapFill
	case IACAStart, IACAEnd:
		span.Role = Marker
	}
	image.Spans = append(image.Spans, span)
}

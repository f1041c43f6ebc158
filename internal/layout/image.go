package layout

import "github.com/nopdiff/nopdiff/oracle"

// An Image is code at an address, with what is known of its parts. A reply
// makes one, and so does each section of a binary. It is all that a rule sees.
type Image struct {
	Mode    oracle.Mode
	Address uint64 // of the first byte
	Code    []byte
	Reply   *Reply // if it is one

	Bundle     int  // the size of the bundles that the code is laid out in, or 0
	JCC        bool // its jumps must keep off the multiples of JCCWindow
	OwnPadding bool // see Policy
	Bare       bool // it is one padding or mark, and nothing else
	ShowsStyle bool // it comes straight from an encoder's table of NOPs

	Spans []Span // in order; a binary has too many to list, and gives them one by one
	Marks []Mark
	Sites []Site

	reading
}

// A Span is some bytes of an image that are there for one purpose.
type Span struct {
	At, End int
	Role    Role
	Part    *Part // in a case

	DataAt, DataEnd int // a pointer among the instructions of a far branch

	Confidence Confidence

	Dictated   bool // its bytes were asked for, so the choice of instruction is not the subject's
	Deliberate bool // it is known to be meant as padding, where in a binary a filler may be a compiler's MOV
	Pinned     bool // an assembler need not pad before it: it is locked, or follows data or a load of a segment
	Apart      bool // a label or a directive stands between it and the instruction before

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
	Proven            Confidence = iota // every span of a reply; in a binary, what the file states or control flow shows
	Guessed                             // the bytes may be data or misread, so a fault in them is only a note
	MayFollowFunction                   // the function may end before this fill, so entering it is only a note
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

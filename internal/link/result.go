package link

// A Result is all that a judge needs to know of how one layout was assembled and linked.
type Result struct {
	Assembler string // that made the object, with its release

	Sections  []Section // the layout's input sections, in order
	Sequences []Placed  // in order

	// Program is the linked file, which many results may share. It is nil if the assembler
	// put padding inside a sequence: what a linker makes of that is not judged.
	Program *Program
	// Before and After are the ends of the layout's two guards that face it, as they were linked.
	Before, After []byte
}

// A Section is an input section.
type Section struct {
	Number      int    // in the layout
	Code        []byte // in the object file
	Relocations []int  // the offset of each field there
	Address     uint64 // after linking
}

// A Placed is a sequence in one of the sections of a Result.
type Placed struct {
	Sequence
	Place
	Section int
}

// A guard is an input section that stands between two layouts. It shows a linker that writes past the end of a section.
const (
	GuardByte = 0xf4 // HLT
	GuardSize = 9    // odd, so that what follows is aligned only on purpose
)

// Address is where the layout starts.
func (r *Result) Address() uint64 { return r.Sections[0].Address }

// Offset is where a section starts in the code of the layout.
func (r *Result) Offset(section int) int { return int(r.Sections[section].Address - r.Address()) }

// Code is the linked bytes from the start of the first section to the end of the last, or nil if they are not in one segment.
func (r *Result) Code() []byte {
	end := 0
	for i, s := range r.Sections {
		end = max(end, r.Offset(i)+len(s.Code))
	}
	return r.Program.Bytes(r.Address(), end)
}

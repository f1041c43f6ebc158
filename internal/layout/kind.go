package layout

import "github.com/nopdiff/nopdiff/oracle"

// A Kind is one row of the table Kinds. It holds all that nopdiff knows about a sort of item:
// parsing, printing, matching, drawing and shrinking follow from it.
type Kind struct {
	Name   string
	Fields []Field // in the order in which they follow the name
	Role   Role    // of its bytes

	Binds  bool      // it gives label N an address
	Refers Reference // how its bytes depend on labels

	// Forms offers each way to read the bytes at an offset as the item. It is nil for an item without bytes.
	Forms Forms
	// Size is how long it is, unless it has Code or Padding, which then decide.
	Size Size
	// Padding, if set, makes it a padding, and gives the right length at an address.
	Padding func(it *Item, address uint64) int
	// FillsWith, if set, reports a byte with which it may pad in place of NOPs.
	FillsWith func(it *Item, b byte) bool
	// Reach is how many bits of signed distance every assembler can give it, or 0 if any distance fits.
	Reach func(it *Item, mode oracle.Mode) int
	// Flaw, if set, says why an item with valid fields is still none, or returns "".
	Flaw func(it *Item, mode oracle.Mode) string

	// Weight is how often to draw it, against the others. It is 0 for a kind that cannot stand just anywhere.
	Weight int
	// Simpler, if set, is a kind to try in its place when shrinking.
	Simpler *Kind
}

func (k *Kind) String() string { return k.Name }

// A Reference is a way in which the bytes of an item depend on labels.
type Reference uint8

// The references.
const (
	NoLabel    Reference = iota
	GoesTo               // execution goes to label N
	Address              // the item holds or computes the address of label N
	Difference           // the item holds label N less label Minus
)

// A Forms function offers the reader the forms that an item has at an offset, or none if it is not there.
type Forms func(r *Reader, it *Item, at int)

// A Size gives the least bytes of an item, the most in the encodings that assemblers usually
// choose, and the most in any right form.
type Size func(it *Item, mode oracle.Mode) (least, usual, most int)

// Branches reports whether the item is a jump or call.
func (k *Kind) Branches() bool { return k.Refers == GoesTo }

// UsesLabel reports whether the item refers to a label.
func (k *Kind) UsesLabel() bool { return k.Refers != NoLabel }

// Pads reports whether the item asks for padding of any sort.
func (k *Kind) Pads() bool { return k.Padding != nil }

// BlendsIn reports whether the item's padding cannot be told from an assembler's own beside it.
// A patch site can be told, since it is one instruction.
func (k *Kind) BlendsIn() bool { return k.Pads() && k != PatchItem }

// IsData reports whether the item is bytes that a program reads, such as an entry of a table.
func (k *Kind) IsData() bool { return k == DataItem || k.Role == Data && k.UsesLabel() }

// A Field is one of the values that follow an item's name, each after a colon.
type Field struct {
	Holds       Content
	Least, Most uint64 // of a number
}

// A Content is what a field holds, and so where in an Item it is kept.
type Content uint8

// The contents, each with its place in an Item.
const (
	LabelField       Content = iota // N
	MinusField                      // Minus: the label that is subtracted
	NumberField                     // N: a length, a limit, an offset, a byte or a section
	BoundaryField                   // Boundary: a power of two
	WidthField                      // Width: a power of two
	ValueField                      // Value: an immediate
	AddressField                    // Value: an address of the mode
	InstructionField                // Code: one instruction
	BytesField                      // Code
	TextField                       // Code: the rest of the item, colons and all, which the kind's Flaw checks
)

// IsCode reports whether the field holds bytes, and no number.
func (f Field) IsCode() bool { return f.Holds >= InstructionField }

// IsLabel reports whether the field holds the number of a label.
func (f Field) IsLabel() bool { return f.Holds == LabelField || f.Holds == MinusField }

// IsPowerOfTwo reports whether the field takes only powers of two.
func (f Field) IsPowerOfTwo() bool { return f.Holds == BoundaryField || f.Holds == WidthField }

// Takes reports whether a number is valid for the field.
func (f Field) Takes(n uint64) bool {
	return f.Least <= n && n <= f.Most && (!f.IsPowerOfTwo() || n&(n-1) == 0)
}

// Get returns the number that an item has in the field.
func (f Field) Get(it *Item) uint64 {
	switch f.Holds {
	case MinusField:
		return uint64(it.Minus)
	case BoundaryField:
		return uint64(it.Boundary)
	case WidthField:
		return uint64(it.Width)
	case ValueField, AddressField:
		return it.Value
	}
	return uint64(it.N)
}

// Set gives an item a number in the field.
func (f Field) Set(it *Item, n uint64) {
	switch f.Holds {
	case MinusField:
		it.Minus = int(n)
	case BoundaryField:
		it.Boundary = int(n)
	case WidthField:
		it.Width = int(n)
	case ValueField, AddressField:
		it.Value = n
	default:
		it.N = int(n)
	}
}

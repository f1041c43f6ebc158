package builder

type kind uint8

// The methods below rely on this order.
const (
	jumpItem kind = iota
	jumpIfItem
	counterItem // LOOP or JCXZ
	callItem
	addressItem
	storeItem
	opItem
	patchItem
	markItem
	pointerItem
	deltaItem
	ulebItem
	slebItem
	dataItem
	nopItem
	fillItem
	trapItem
	labelItem
	sectionItem
	lockItem
	unlockItem
)

func (k kind) relaxes() bool       { return k <= counterItem }
func (k kind) isReference() bool   { return k <= storeItem }
func (k kind) isInstruction() bool { return k <= markItem }
func (k kind) isValue() bool       { return k >= pointerItem && k <= slebItem }
func (k kind) isLEB() bool         { return k == ulebItem || k == slebItem }

// An item is what one call of a method added.
type item struct {
	kind            kind
	traits          traits
	operand         byte   // a condition, an opcode, a register or a fill
	pinned          bool   // whether the caller chose the form
	value           uint32 // to store
	number          int    // in the order of the calls, from 0
	section         int
	label, less     Label // what it binds or refers to, and what it subtracts
	n               int   // an offset into Builder.bytes, or the offset of an alignment
	boundary, limit int   // of an alignment

	// Build works out the rest.
	form     form
	prefixes uint8  // added
	tries    uint8  // at finding pad
	pad      int    // bytes of the builder's own, before the item
	at, size int    // offset and length, without pad
	site     int    // the last item, up to this one, that may have pad
	before   cursor // to go back to
}

func (it *item) end() int { return it.at + it.size }

func (it *item) isShort() bool { return it.kind.relaxes() && it.form == short }

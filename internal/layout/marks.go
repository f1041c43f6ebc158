package layout

// The parts of the marks, stated apart from the reference encoder's.
const (
	// MarkMove and a 32-bit tag, then MarkNop, make a plain IACA or SSC mark.
	MarkMove = "\xbb"
	MarkNop  = "\x64\x67\x90"
	// MarkUD2 comes before a plain start mark or after a plain end mark, in the UD2 form.
	MarkUD2 = "\x0f\x0b"
	// MarkStore, a 32-bit tag and the tag as a byte make the MSVC form.
	MarkStore = "\x65\xc6\x04\x25"

	StartTag = 111
	EndTag   = 222
)

// MarkForms gives the plain, UD2 and MSVC forms of a mark.
func MarkForms(start bool) []string {
	tag := string([]byte{EndTag, 0, 0, 0})
	if start {
		tag = string([]byte{StartTag, 0, 0, 0})
	}
	plain := MarkMove + tag + MarkNop
	trapping := plain + MarkUD2
	if start {
		trapping = MarkUD2 + plain
	}
	return []string{plain, trapping, MarkStore + tag + tag[:1]}
}

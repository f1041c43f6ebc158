package assembler

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A writer builds a source file. It gives the labels of each case numbers that no earlier case has.
type writer struct {
	*syntax
	mode      oracle.Mode
	lines     lines
	spellings map[string]string // the line for the bytes of an instruction; one without is written as data
	text      []byte

	// These are of the case that is being written.
	number     int
	base       uint64
	lead       int64          // the bytes from its anchor to its base
	externs    map[int]uint64 // the address of each outside label
	firstLabel int
	nextLabel  int // the first of the next case
}

func (a *assembler) newWriter(mode oracle.Mode) *writer {
	return &writer{syntax: a.syntax, mode: mode, lines: a.lines[mode/32], spellings: a.spelled(mode), externs: map[int]uint64{}}
}

func (w *writer) add(text string) { w.text = append(w.text, text...) }

func (w *writer) addDecimal(n int) { w.text = strconv.AppendInt(w.text, int64(n), 10) }

func (w *writer) addHex(n uint64) { w.text = strconv.AppendUint(append(w.text, "0x"...), n, 16) }

// addData writes a line with one number of so many bytes.
func (w *writer) addData(size int, value uint64) {
	w.add(w.data[size])
	w.addHex(value)
	w.add("\n")
}

func (w *writer) addFill(n int) {
	if n > 0 {
		w.add(w.fill(n, 0xcc))
	}
}

func (w *writer) addBytes(data string) {
	for data != "" {
		run := 1
		for run < len(data) && data[run] == data[0] {
			run++
		}
		if run > 2 {
			w.add(w.fill(run, data[0]))
		} else {
			run = 1
			w.addData(1, uint64(data[0]))
		}
		data = data[run:]
	}
}

// beginCase comes lead bytes before the items of a case, at a place that the tool cannot move.
// If the case has addresses, it puts there the anchor from which they are counted: an object file has no
// addresses until it is linked, and a distance from the anchor is one that the tool must work out by itself.
func (w *writer) beginCase(c *layout.Case, number, lead int) {
	w.number, w.base, w.lead = number, c.Base, int64(lead)
	w.firstLabel = w.nextLabel
	clear(w.externs)
	needsAnchor := false
	for i := range c.Items {
		switch it := &c.Items[i]; {
		case it.Kind == layout.ExternItem:
			w.externs[it.N] = it.Value
			needsAnchor = true
		case it.Kind.Refers == layout.Address && !w.absolute:
			needsAnchor = needsAnchor || strings.Contains(w.lines[it.Kind], "<address>")
		}
	}
	if needsAnchor {
		w.addAnchor()
		w.add(":\n")
	}
}

// addItems writes the items of the case, and ends after the last byte of its last section.
func (w *writer) addItems(c *layout.Case) {
	for i := range c.Items {
		if c.Items[i].Kind == layout.JmpItem && i > 0 && c.Items[i-1].Kind == layout.LabelItem {
			w.add(w.unthread)
		}
		w.addItem(&c.Items[i])
	}
	if layout.Has(c.Items, layout.SectionItem) {
		w.addItem(&layout.Item{Kind: layout.SectionItem, N: closingSection})
	}
}

// closingSection comes after each section of a case.
const closingSection = layout.MaxSections

func (w *writer) addItem(it *layout.Item) {
	switch it.Kind {
	case layout.OpItem:
		if line := w.spellings[it.Code]; line != "" {
			w.add(line)
			w.add("\n")
		} else {
			w.addBytes(it.Code)
		}
	case layout.DataItem:
		w.addBytes(it.Code)
	default:
		w.expand(w.lines[it.Kind], it)
	}
}

// expand writes the line of an item, with what each word in angle brackets stands for.
func (w *writer) expand(line string, it *layout.Item) {
	for {
		open := strings.IndexByte(line, '<')
		if open < 0 {
			w.add(line)
			return
		}
		end := open + strings.IndexByte(line[open:], '>')
		w.add(line[:open])
		switch word := line[open+1 : end]; word {
		case "label":
			w.addLabel(it.N)
		case "n":
			w.addDecimal(it.N)
		case "boundary":
			w.addDecimal(it.Boundary)
		case "log2":
			w.addDecimal(log2(it.Boundary))
		case "value":
			w.addHex(it.Value)
		case "case":
			w.addDecimal(w.number)
		case "data": // the directive for a delta
			w.add(w.data[it.Width])
		case "word": // and for a pointer
			w.add(w.data[w.mode/8])
		case "address": // of the label, as a number
			w.addAddress(it.N)
		case "outside": // the place of an extern
			w.addFromBase(shorterWay(w.base, it.Value, w.mode))
		case "difference":
			w.addTerm(it.N)
			w.add("-")
			w.addTerm(it.Minus)
		case "group": // the code for which a bundle padding makes way
			source, _ := groupOf(it.N, w.mode)
			w.add(source)
		default:
			panic("a line has the unknown word " + word)
		}
		line = line[end+1:]
	}
}

func (w *writer) addLabel(n int) {
	w.nextLabel = max(w.nextLabel, w.firstLabel+n+1)
	w.add(w.local)
	w.addDecimal(w.firstLabel + n)
}

func (w *writer) addAnchor() {
	w.add(w.local)
	w.add("anchor")
	w.addDecimal(w.number)
}

// addFromBase writes the place at a distance from the first byte of the case.
func (w *writer) addFromBase(distance int64) {
	w.addAnchor()
	w.addSigned(w.lead + distance)
}

func (w *writer) addSigned(n int64) {
	if n < 0 {
		w.add("-")
		w.addHex(-uint64(n))
	} else {
		w.add("+")
		w.addHex(uint64(n))
	}
}

func (w *writer) addAddress(label int) {
	address, isOutside := w.externs[label]
	switch {
	case isOutside:
		w.addHex(address)
	case w.absolute:
		w.addLabel(label)
	default:
		w.addLabel(label)
		w.add("-")
		w.addAnchor()
		w.addSigned(int64(w.base) - w.lead)
	}
}

// addTerm writes one side of a difference. Unlike a jump, that does not go round the address space.
func (w *writer) addTerm(label int) {
	address, isOutside := w.externs[label]
	if !isOutside {
		w.addLabel(label)
		return
	}
	w.add("(")
	w.addFromBase(int64(address - w.base))
	w.add(")")
}

// shorterWay is the distance from one address to another, forward or back, in an address space that wraps.
func shorterWay(from, to uint64, mode oracle.Mode) int64 {
	unused := 64 - int(mode)
	return int64(to-from) << unused >> unused
}

func log2(powerOfTwo int) int { return bits.TrailingZeros(uint(powerOfTwo)) }

package gen

// This file makes the layouts that linkers are asked. The forms, registers, symbols and products have too many
// combinations for a quick check, so it goes through each of them with the others at their plainest, and
// through the pairs on which a linker's choice of output depends. A campaign draws from all of them.

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
)

var products = []link.Product{link.Static, link.Dynamic, link.PIE, link.Shared}

// Links returns the layouts of a linker's default check in one mode. Short of the full depth, it does not go through the registers and the neighbours.
func Links(mode oracle.Mode, depth Depth) []layout.Request {
	l := linkList{mode: mode}
	for _, form := range link.Forms(mode) {
		l.eachSymbol(form)
		for _, rewrite := range rewritesOf(form) {
			if depth == Full {
				l.eachRegister(form, rewrite)
				l.eachNeighbour(form, rewrite)
			}
		}
		if form.TLS && form.Needs == "" {
			l.eachOffset(form)
			l.add(link.Static, layout.SequenceItem(plainest(form, link.Local)))
		}
	}
	if mode != oracle.Mode16 {
		l.eachPairOfModels()
		l.eachBranch()
		l.eachGap()
		l.mixtures()
	}
	return l.requests
}

type linkList struct {
	mode     oracle.Mode
	requests []layout.Request
	turn     int // picks the registers that are not being gone through
}

func (l *linkList) add(product link.Product, items ...layout.Item) {
	l.requests = append(l.requests, linked(l.mode, product, items))
}

// addAlone asks a sequence at the start of a section. One for TLS is followed by a return, without which a linker may refuse it.
func (l *linkList) addAlone(product link.Product, s link.Sequence) {
	if s.TLS {
		l.add(product, layout.SequenceItem(s), opItem("\xc3"))
	} else {
		l.add(product, layout.SequenceItem(s))
	}
}

func linked(mode oracle.Mode, product link.Product, items []layout.Item) layout.Request {
	if product != link.Static {
		items = slices.Concat([]layout.Item{{Kind: layout.LinkItem, Code: product.String()}}, items)
	}
	return layout.NewLayout(mode, 0, items)
}

// A rewrite is a product and a symbol for which linkers change a form in one of their ways.
type rewrite struct {
	product link.Product
	symbol  link.Symbol
}

// hasIndex reports a form that linkers refuse on some registers in position-independent code, without saying where. Each such refusal costs a search.
func hasIndex(form *link.Form) bool { return strings.HasSuffix(form.Name, "-indexed") }

func rewritesOf(form *link.Form) []rewrite {
	all := []rewrite{{link.Static, link.Local}, {link.PIE, link.Hidden}}
	if hasIndex(form) {
		return all[:1]
	} else if form.TLS {
		all = append(all, rewrite{link.Dynamic, link.Imported}, rewrite{link.Shared, link.Local})
	}
	return slices.DeleteFunc(all, func(r rewrite) bool { return !slices.Contains(form.Symbols(r.product), r.symbol) })
}

// sequenceOn takes the register of each operand from pick, which gets the number of choices.
func sequenceOn(form *link.Form, symbol link.Symbol, pick func(operand, choices int) int) link.Sequence {
	s := link.Sequence{Form: form, Symbol: symbol, Addend: form.Addends()[0]}
	for i, registers := range form.Registers {
		s.On[i] = registers[pick(i, len(registers))]
	}
	return s
}

func plainest(form *link.Form, symbol link.Symbol) link.Sequence {
	return sequenceOn(form, symbol, func(int, int) int { return 0 })
}

// next returns the form on other registers each time.
func (l *linkList) next(form *link.Form, symbol link.Symbol) link.Sequence {
	for {
		l.turn++
		s := sequenceOn(form, symbol, func(operand, choices int) int { return (l.turn*5 + operand*l.turn/3) % choices })
		if s.Valid() {
			return s
		}
	}
}

func (l *linkList) eachSymbol(form *link.Form) {
	for _, product := range products {
		for _, symbol := range form.Symbols(product) {
			if symbol.IsAbsolute() && !worthAbsolute(form, product, symbol) || symbol == link.Indirect && product == link.Dynamic {
				continue
			}
			s := l.next(form, symbol)
			if symbol == link.Local || form.TLS || hasIndex(form) && product != link.Static {
				s = plainest(form, symbol)
			}
			for _, s.Addend = range form.Addends() {
				l.addAlone(product, s)
			}
		}
	}
}

// worthAbsolute picks among the references to absolute symbols, since each that a linker refuses costs another link.
// A program at a fixed address shows whether a number fits its immediate, and the others whether it stays a number.
func worthAbsolute(form *link.Form, product link.Product, symbol link.Symbol) bool {
	if product == link.Static {
		return true
	}
	return product != link.Dynamic && symbol <= link.AbsoluteHidden && slices.Contains([]string{"mov", "mov32", "mov-rex2", "add", "call"}, form.Name)
}

// eachRegister asks all the choices together where they are few, and else each choice of each operand.
func (l *linkList) eachRegister(form *link.Form, r rewrite) {
	const few = 64
	count := 1
	for _, registers := range form.Registers {
		count *= len(registers)
	}
	add := func(s link.Sequence) {
		if s.Valid() && s != plainest(form, r.symbol) {
			l.addAlone(r.product, s)
		}
	}
	if count <= few {
		for n := range count {
			add(sequenceOn(form, r.symbol, func(_, choices int) int {
				choice := n % choices
				n /= choices
				return choice
			}))
		}
		return
	}
	for i, registers := range form.Registers {
		for _, register := range registers {
			s := l.next(form, r.symbol)
			s.On[i] = register
			add(s)
		}
	}
}

// A linker finds the start of an instruction by looking back from its field, and the end of a sequence by looking
// ahead. So the code before a sequence ends in what could be its prefix or opcode, and the code after it begins like its tail.
var (
	lookalikesBefore = []string{"\x48", "\x4c", "\x44", "\x41", "\x66", "\x67", "\x0f", "\xd5\x48", "\x62\xf4\xfc\x08", "\x8b", "\x03", "\x8d", "\xff"}
	lookalikesAfter  = []string{"\x90", "\x66\x90", "\xff\x10", "\xc3", "\xfc", "\x0f\x1f\x00", "\x01\xd8"}
)

func opItem(code string) layout.Item { return layout.Item{Kind: layout.OpItem, Code: code} }

// endingIn is a MOV to ECX whose immediate ends in some bytes.
func endingIn(tail string) layout.Item {
	return opItem("\xb9" + strings.Repeat("\x11", 4-len(tail)) + tail)
}

func (l *linkList) eachNeighbour(form *link.Form, r rewrite) {
	for i, tail := range lookalikesBefore {
		s := l.next(form, r.symbol)
		if len(form.Registers) == 1 && !form.TLS { // only a low register leaves out the REX
			s.On[0] = form.Registers[0][i%min(8, len(form.Registers[0]))]
		}
		l.add(r.product, endingIn(tail), layout.SequenceItem(s), opItem(lookalikesAfter[i%len(lookalikesAfter)]))
	}
}

// eachOffset puts a jump after the sequence, at each offset from a boundary, where an assembler that aligns jumps will pad.
func (l *linkList) eachOffset(form *link.Form) {
	for offset := range layout.JCCWindow {
		items := []layout.Item{{Kind: layout.LabelItem}}
		if offset > 0 {
			items = append(items, layout.Item{Kind: layout.DataItem, Code: strings.Repeat("\xfc", offset-1) + "\xfd"}, opItem("\xfc"))
		}
		l.add(link.Static, append(items, layout.SequenceItem(plainest(form, link.Local)), layout.Item{Kind: layout.JneItem})...)
	}
}

// eachPairOfModels asks the models of TLS together, and each with an IFUNC, in a library: there they all need room in the same tables.
func (l *linkList) eachPairOfModels() {
	forms := link.Forms(l.mode)
	sequences := []link.Sequence{plainest(forms[0], link.Indirect)}
	for _, form := range forms {
		if form.Model() != sequences[len(sequences)-1].Model() && form.Needs == "" {
			sequences = append(sequences, plainest(form, link.Local))
		}
	}
	for i, first := range sequences {
		for _, second := range sequences[i+1:] {
			l.add(link.Shared, layout.SequenceItem(first), layout.SequenceItem(second), opItem("\xc3"))
		}
	}
}

// eachBranch asks for each sort of branch to another section, whose distance the linker fills in.
func (l *linkList) eachBranch() {
	for _, kind := range linkedBranches {
		l.add(link.Static, layout.Item{Kind: layout.LabelItem}, opItem("\xfc"), layout.Item{Kind: layout.SectionItem, N: 1}, opItem("\xfd"), layout.Item{Kind: kind})
	}
}

var linkedBranches = []*layout.Kind{layout.JmpItem, layout.JneItem, layout.CallItem}

// eachGap leaves a gap of each length between two input sections, and then one for each boundary.
func (l *linkList) eachGap() {
	const longest, widest = 160, 1 << 16
	for gap := 1; gap <= longest; gap++ {
		boundary := 2
		for boundary <= gap {
			boundary *= 2
		}
		l.gap(products[gap%len(products)], boundary, gap)
	}
	for boundary := 256; boundary <= widest; boundary *= 2 {
		l.gap(link.Static, boundary, boundary-1)
	}
	for _, product := range []link.Product{link.PIE, link.Shared} { // these must ask their loader for a boundary above the size of a page
		l.add(product, layout.Item{Kind: layout.AlignItem, Boundary: widest}, opItem("\xfc"))
	}
}

func (l *linkList) gap(product link.Product, boundary, gap int) {
	align := layout.Item{Kind: layout.AlignItem, Boundary: boundary}
	items := []layout.Item{align, opItem("\xfc")}
	if rest := boundary - gap - 1; rest > 0 {
		items = append(items, layout.Item{Kind: layout.NopItem, N: rest})
	}
	items = append(items, layout.Item{Kind: layout.SectionItem, N: 1}, align, opItem("\xfd"))
	l.add(product, items...)
	l.add(link.Static, slices.Concat([]layout.Item{{Kind: layout.InitItem}}, items)...)
}

func (l *linkList) mixtures() {
	const count = 200
	random := rand.New(rand.NewPCG(uint64(l.mode), 0))
	for range count {
		l.requests = append(l.requests, randomLink(random, l.mode, false))
	}
}

// RandomLinks draws layouts for a linker.
func RandomLinks(random *rand.Rand, modes []oracle.Mode, count int, wanted func(layout.Request) bool) (requests []layout.Request) {
	for range count {
		mode := modes[random.IntN(len(modes))]
		if mode == oracle.Mode16 {
			continue
		}
		if r := randomLink(random, mode, random.IntN(3) == 0); wanted(r) {
			requests = append(requests, r)
		}
	}
	return requests
}

// randomLink mixes sequences with other code, padding and sections. They are those that compilers emit, or
// else just one of any form: a layout is not judged at all if the assembler lacks a sequence or the linker refuses it.
func randomLink(random *rand.Rand, mode oracle.Mode, anyForm bool) layout.Request {
	const mostItems, mostSections = 12, 4
	product := products[random.IntN(len(products))]
	var items []layout.Item
	const withSequences, withoutSequences = 10, 6
	choices := withSequences
	if random.IntN(8) == 0 {
		items = append(items, layout.Item{Kind: layout.InitItem})
		product = link.Static
		choices = withoutSequences
	}
	count := 1 + random.IntN(mostItems)
	labelAt := random.IntN(count)
	for i := range count {
		if i == labelAt {
			items = append(items, layout.Item{Kind: layout.LabelItem})
		}
		var it layout.Item
		switch random.IntN(choices) {
		case 0:
			it = endingIn(lookalikesBefore[random.IntN(len(lookalikesBefore))])
		case 1:
			it = opItem(lookalikesAfter[random.IntN(len(lookalikesAfter))])
		case 2:
			it = layout.Item{Kind: linkedBranches[random.IntN(len(linkedBranches))]}
		case 3:
			it = layout.Item{Kind: layout.AlignItem, Boundary: 2 << random.IntN(7)}
		case 4:
			it = layout.Item{Kind: layout.NopItem, N: 1 + random.IntN(layout.JCCWindow)}
		case 5:
			it = layout.Item{Kind: layout.SectionItem, N: random.IntN(mostSections)}
		default:
			it = layout.SequenceItem(randomSequence(random, mode, product, anyForm))
			if anyForm {
				choices = withoutSequences
			}
		}
		items = append(items, it)
		if it.Kind == layout.TLSItem && !anyForm {
			items = append(items, opItem("\xfc"))
		}
	}
	return linked(mode, product, items)
}

func randomSequence(random *rand.Rand, mode oracle.Mode, product link.Product, anyForm bool) link.Sequence {
	forms := link.Forms(mode)
	for {
		form := forms[random.IntN(len(forms))]
		symbols, addends := form.Symbols(product), form.Addends()
		if len(symbols) == 0 {
			continue
		}
		s := sequenceOn(form, symbols[random.IntN(len(symbols))], func(_, choices int) int { return random.IntN(choices) })
		s.Addend = addends[random.IntN(len(addends))]
		if s.Symbol.IsAbsolute() && random.IntN(16) > 0 { // linkers refuse many, which is slow
			continue
		}
		if s.Valid() && (anyForm || s.Compiled()) {
			return s
		}
	}
}

// simplerSequences offers the item at i on plainer registers, symbols and addends.
func (s *simplifier) simplerSequences(i int) {
	if sequence, ok := s.Items[i].Sequence(s.Mode); ok {
		for _, simpler := range sequence.Simpler() {
			s.replace(i, layout.SequenceItem(simpler))
		}
	}
}

// oddnessOf counts against a layout's length, so that the witness of a linker's fault has the most familiar sequence.
func oddnessOf(r layout.Request) (oddness int) {
	for i := range r.Items {
		if s, ok := r.Items[i].Sequence(r.Mode); ok {
			oddness += s.Oddness()
		}
	}
	return oddness
}

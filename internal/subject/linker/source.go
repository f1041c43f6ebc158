package linker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/oracle"
)

// A source file has a guard, and then for each layout its sections and another guard. Each of these is an input section
// that begins with a label, by which it is found in the output. The definitions of the symbols come last.

// An entry is a layout as it stands in a file.
type entry struct {
	layout.Request
	setting   setting
	sections  [][]layout.Item
	sequences []link.Placed // without their places, which only the object file shows

	first int // the number of its first section in the file that was last written. Its guards are just before and after its sections.

	answer  *layout.Reply
	excuse  string // for a skip
	failure *step  // of the last link that it was in
}

// A setting is what all layouts in one file share.
type setting struct {
	mode    oracle.Mode
	product link.Product
	init    bool

	// These keep some layouts apart. Linkers refuse many absolute symbols, and then only a small file is linked again. An IFUNC, and a
	// library's local variable in the general dynamic model, change the tables of the whole link, which must not be blamed on other layouts.
	absoluteOrIndirect, generalLocal bool
}

func newEntry(r layout.Request) *entry {
	c := r.Case()
	e := &entry{Request: r, sections: c.Sections()}
	e.setting = setting{mode: r.Mode, product: layout.ProductOf(r.Items), init: layout.Has(r.Items, layout.InitItem)}
	for n, items := range e.sections {
		for i := range items {
			if s, ok := items[i].Sequence(r.Mode); ok {
				e.sequences = append(e.sequences, link.Placed{Sequence: s, Section: n})
			}
		}
	}
	for _, s := range e.sequences {
		if s.Symbol == link.Indirect || s.Symbol.IsAbsolute() && len(e.sequences) == 1 {
			e.setting.absoluteOrIndirect = true
		}
		if s.Model() == "gd" && s.Symbol == link.Local && e.setting.product == link.Shared {
			e.setting.generalLocal = true
		}
	}
	return e
}

func sectionLabel(number int) string { return fmt.Sprint("s", number) }

// write returns the source of some entries of one setting.
func (l *linker) write(s setting, entries []*entry) string {
	w := l.maker.NewSource(s.mode)
	number := 0
	open := func() {
		if s.init {
			w.Add(fmt.Sprintf(".section .init,\"ax\",@progbits,unique,%d\n%s:\n", number, sectionLabel(number)))
		} else {
			w.Add(fmt.Sprintf(".section .text.%d,\"%s\"\n%s:\n", number, l.sectionFlags(), sectionLabel(number)))
		}
		number++
	}
	guard := fmt.Sprintf(".fill %d,1,%#x\n", link.GuardSize, link.GuardByte)

	open()
	w.Add(guard)
	var definitions []string
	for _, e := range entries {
		e.first = number
		w.NextLayout()
		sequences := e.sequences
		for _, items := range e.sections {
			open()
			for i := range items {
				switch it := &items[i]; it.Kind {
				case layout.SectionItem, layout.SectionAgainItem, layout.LinkItem, layout.InitItem:
				case layout.GOTItem, layout.TLSItem:
					w.Add(sequences[0].Source())
					sequences = sequences[1:]
				default:
					w.AddItem(it)
				}
			}
		}
		open()
		w.Add(guard)
		for _, sequence := range e.sequences {
			definitions = appendNew(definitions, sequence.Definitions()...)
		}
	}
	w.Add(strings.Join(definitions, "") + ".globl _start; .text; _start: ret\n")
	if s.product == link.Static && s.absoluteOrIndirect { // A linker defines the bounds of the IFUNCs' relocations only if something uses them.
		for _, name := range slices.Concat(link.StaticTable[:], link.StaticTableWithAddends[:]) {
			w.Add(fmt.Sprintf(".weak %[1]s; .hidden %[1]s; .long %[1]s\n", name))
		}
	}
	return w.String()
}

// imports returns the source of the library that some entries are linked with, or "" if they need none.
func imports(s setting, entries []*entry) string {
	var exports []string
	for _, e := range entries {
		for _, sequence := range e.sequences {
			if sequence.Symbol == link.Imported && s.product != link.Shared {
				exports = appendNew(exports, sequence.Export())
			}
		}
	}
	if exports == nil && s.product == link.Dynamic {
		return ".globl spare; spare: ret\n"
	}
	return strings.Join(exports, "")
}

// everyImport is the source of a library that serves any entries.
func everyImport(mode oracle.Mode) string {
	var exports []string
	for _, form := range link.Forms(mode) {
		s := link.Sequence{Form: form, Symbol: link.Imported}
		exports = appendNew(exports, s.Export())
	}
	return strings.Join(exports, "")
}

// sectionFlags has R, for a section that must be kept, only where it is needed, since an older assembler lacks it.
func (l *linker) sectionFlags() string {
	if slices.ContainsFunc(l.flags, func(flag string) bool { return strings.HasSuffix(flag, "-gc-sections") }) {
		return "axR"
	}
	return "ax"
}

func appendNew(all []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return all
}

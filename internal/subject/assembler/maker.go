package assembler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Maker is an assembler with GNU's syntax that makes ELF objects for a linker. The linker's driver writes the sections.
type Maker struct{ a *assembler }

// MakerNames lists the assemblers that can be one.
var MakerNames = []string{gas.name, llvmMC.name}

// OpenMaker takes NAME or NAME=PATH, where the name may have a variant, as in "gas/-mrelax-relocations=no".
// With alignBranches, the tool gets its switches that keep jumps off 32-byte boundaries, by prefixes where it can.
func OpenMaker(choice string, alignBranches bool, timeout time.Duration) (*Maker, error) {
	name, path := cutPath(choice)
	base, _, _ := strings.Cut(name, "/")
	if !slices.Contains(MakerNames, base) {
		return nil, fmt.Errorf("--assembler is %.40q: want %s, or either with =PATH", choice, strings.Join(MakerNames, " or "))
	}
	options := Options{Tool: path, Timeout: timeout}
	if alignBranches {
		options.Flags = map[string]string{gas.name: gasJCC, llvmMC.name: llvmJCC + llvmMaxPrefixes}[base]
	}
	subjects, err := Open(name, options)
	if err != nil {
		return nil, err
	}
	return &Maker{subjects[0].(*assembler)}, nil
}

// cutPath divides NAME=PATH. The flag of a variant may have a "=" of its own, so after one a path must have a slash.
func cutPath(choice string) (name, path string) {
	name, path, _ = strings.Cut(choice, "=")
	if !strings.Contains(name, "/") {
		return name, path
	}
	if i := strings.LastIndex(choice, "="); i >= 0 && strings.Contains(choice[i:], "/") {
		return choice[:i], choice[i+1:]
	}
	return choice, ""
}

// Name is the tool with its release and its flags, as in "gas 2.40".
func (m *Maker) Name() string {
	return strings.Join(strings.Fields(strings.Join(append([]string{m.a.name, m.a.Version()}, m.a.allFlags()...), " ")), " ")
}

// Takes reports whether a linker may be asked an item: it has a line, and leaves no field to the linker but a 32-bit distance.
func (m *Maker) Takes(it *layout.Item, mode oracle.Mode) bool {
	switch kind := it.Kind; {
	case kind == layout.OpItem, kind == layout.DataItem:
		return true
	case kind == layout.LabelItem, kind.Pads(), kind.Branches() && kind.Reach(it, mode) != 8:
		return m.a.hasLine(&entry{Request: layout.Request{Op: layout.Layout, Mode: mode}}, it)
	}
	return false
}

// Learn finds the mnemonics of the instructions in some layouts. A Source writes any other as data.
func (m *Maker) Learn(ctx context.Context, requests []layout.Request) error {
	entries := make([]*entry, len(requests))
	for i := range requests {
		entries[i] = &entry{Request: requests[i], asked: requests[i].Case()}
	}
	return m.a.learnSpellings(ctx, entries)
}

// Command returns the program and the arguments that assemble in to out.
func (m *Maker) Command(mode oracle.Mode, in, out string) []string {
	settings, argv := m.a.commandLine(setting{mode: mode}, in, out)
	if len(settings) > 0 {
		return slices.Concat([]string{"env"}, settings, argv)
	}
	return argv
}

// A Source is a source file that is being written.
type Source struct{ w *writer }

// NewSource starts an empty one.
func (m *Maker) NewSource(mode oracle.Mode) Source { return Source{m.a.newWriter(mode)} }

// Add appends whole lines.
func (s Source) Add(lines string) { s.w.add(lines) }

// AddItem appends the lines of an item that the Maker takes.
func (s Source) AddItem(it *layout.Item) { s.w.addItem(it) }

// NextLayout gives the items that follow labels of their own.
func (s Source) NextLayout() { s.w.beginCase(new(layout.Case), 0, 0) }

func (s Source) String() string { return string(s.w.text) }

package link

// This file loads a linked file on paper. It picks what only a loader knows: where the file lies, where the
// thread's variables lie, and the address of each symbol of another module. Then it applies the dynamic
// relocations. The numbers are far apart and have no pattern, so code that leaves one out, or that
// binds a symbol too early, comes to another result. Nothing is ever executed.

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/nopdiff/nopdiff/oracle"
)

// A File is what a loader reads of a linked file. Its addresses are those of the link.
type File struct {
	Mode        oracle.Mode
	Segments    []Segment
	Symbols     map[string]uint64 // for TLS, the offset in the file's block
	Relocations []Relocation
	Stubs       [][2]uint64 // the start and end of each part of the PLT
	BlockSize   uint64      // from the start of a program's TLS block to the thread pointer

	Alignment  uint64    // that a loader gives to a file which can lie anywhere
	WritesText bool      // the file asks to have every segment writable while it is relocated
	Symbolic   bool      // the file asks to have its relocations use its own definitions
	Sealed     [2]uint64 // the start and end of what becomes read-only once the file is loaded

	// Lazy has the relocations that wait for the first call of their function, by the number that its PLT entry must push.
	Lazy map[uint64]Relocation
}

// The start-up code of a static program applies the relocations between the two symbols of one of these pairs.
var (
	StaticTable            = [2]string{"__rel_iplt_start", "__rel_iplt_end"}
	StaticTableWithAddends = [2]string{"__rela_iplt_start", "__rela_iplt_end"} //nolint:misspell // ELF's name
)

// A Segment is bytes at an address.
type Segment struct {
	Address              uint64
	Bytes                []byte
	Writable, Executable bool
}

// A Relocation is a word that the loader must set.
type Relocation struct {
	Address uint64
	Sets    Setting
	Target  Target
	Addend  uint64
}

// A Setting is what a relocation sets its word to.
type Setting uint8

// The settings.
const (
	SetAddress       Setting = iota // of the target; with none, of the file's address 0
	SetIndirect                     // what the function at the addend returns
	SetModule                       // the number of the target's module
	SetBlockOffset                  // the target's offset in its module's TLS block
	SetThreadOffset                 // its offset from the thread pointer
	SetNegatedOffset                // the negative of that
	SetDescriptor                   // two words: a function that gives the offset from the thread pointer, and its argument
	SetBinder                       // two words: the loader's handle for the file, and its function that applies a lazy relocation
)

// A Target is the symbol of a relocation. The zero value is the start of the file, or of its TLS block.
type Target struct {
	Name                       string
	Value                      uint64
	Undefined, Weak            bool
	Absolute, Indirect, Public bool // Public: another module may take its place
}

// A Program is a File after loading.
type Program struct {
	File
	product Product
	// bindsLocally says that a library was told to use its own definitions. No other module takes their place then.
	bindsLocally bool
	base         uint64
	readOnly     map[uint64]bool // the addresses of the words that the loader must set, but may not write to
}

// What the loader picks.
const (
	threadPointer              = 0x7f3a_6b5c_4000
	libraryBlock               = 0x1_3440 // below the thread pointer
	foreignBlock               = 0x2_6880
	movedTo                    = 0x55d4_b700_0000 // aligned to the largest boundary of a layout
	foreignCode                = 0x7f91_d200_0000
	indirectResult             = 0x3e00_0000 // added to the address of the function
	descriptorFunction         = 0x7f77_e1f0_0100
	binderFunction, fileHandle = 0x7f77_e1f0_0200, 0x7f77_e3a0_0040

	programModule, foreignModule, libraryModule = 1, 3, 7
)

// Load applies the relocations to the file's segments, in place. With bindsLocally, the link was told to bind a library's symbols to their own definitions.
func Load(file File, product Product, bindsLocally bool) (*Program, error) {
	p := &Program{File: file, product: product, bindsLocally: bindsLocally, readOnly: map[uint64]bool{}}
	if product.movable() {
		p.base = p.wrap(movedTo)
	}
	for _, r := range file.Relocations {
		words := p.relocate(r)
		place := p.Bytes(r.Address, len(words)*p.wordSize())
		if place == nil {
			return nil, fmt.Errorf("a dynamic relocation is at %#x, outside the file's segments", r.Address)
		}
		for i, word := range words {
			copy(place[i*p.wordSize():], binary.LittleEndian.AppendUint64(nil, word)[:p.wordSize()])
			if !file.WritesText && !p.segment(r.Address, len(place)).Writable {
				p.readOnly[r.Address+uint64(i*p.wordSize())] = true
			}
		}
	}
	for _, r := range file.Lazy { // these are written later, when the file's protection is back in force
		if !p.segment(r.Address, p.wordSize()).Writable || r.Address >= file.Sealed[0] && r.Address < file.Sealed[1] {
			p.readOnly[r.Address] = true
		}
	}
	return p, nil
}

func (p *Program) relocate(r Relocation) []uint64 {
	if p.Symbolic {
		r.Target.Public = false
	}
	module, offset := p.variable(r.Target)
	fromThread := p.block(module) + offset - p.wrap(threadPointer)
	switch r.Sets {
	case SetAddress:
		return []uint64{p.address(r.Target) + r.Addend}
	case SetIndirect:
		return []uint64{p.address(Target{Value: r.Addend, Indirect: true})}
	case SetModule:
		return []uint64{module}
	case SetBlockOffset:
		return []uint64{offset + r.Addend}
	case SetThreadOffset:
		return []uint64{fromThread + r.Addend}
	case SetNegatedOffset:
		return []uint64{r.Addend - fromThread}
	case SetBinder:
		return []uint64{fileHandle, binderFunction}
	}
	return []uint64{descriptorFunction, fromThread + r.Addend}
}

func (p *Program) isForeign(t Target) bool {
	return t.Undefined || t.Public && p.product == Shared && !p.bindsLocally
}

// scatter gives each name its own multiple of 16, below 64 KiB.
func scatter(name string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(name)) & 0xfff0) }

func (p *Program) address(t Target) uint64 {
	switch {
	case t.Undefined && t.Weak && p.product != Shared:
		return 0
	case p.isForeign(t):
		return p.wrap(foreignCode + scatter(t.Name))
	case t.Absolute:
		return p.wrap(t.Value)
	case t.Indirect:
		return p.wrap(p.base + t.Value + indirectResult)
	}
	return p.wrap(p.base + t.Value)
}

func (p *Program) variable(t Target) (module, offset uint64) {
	switch {
	case p.isForeign(t):
		return foreignModule, scatter(t.Name)
	case p.product == Shared:
		return libraryModule, t.Value
	}
	return programModule, t.Value
}

// block is the address of a module's variables. A number that is no module's has one too, which is no variable's.
func (p *Program) block(module uint64) uint64 {
	below := map[uint64]uint64{programModule: p.BlockSize, libraryModule: libraryBlock, foreignModule: foreignBlock}[module]
	if below == 0 {
		return 0
	}
	return p.wrap(threadPointer - below)
}

func (p *Program) wordSize() int { return int(p.Mode) / 8 }

func (p *Program) wrap(value uint64) uint64 { return cut(value, int(p.Mode)) }

func cut(value uint64, bits int) uint64 { return value & (1<<bits - 1) }

// segment returns the one that has all of some bytes, or the zero value.
func (f *File) segment(address uint64, size int) Segment {
	for _, s := range f.Segments {
		if at := address - s.Address; at <= uint64(len(s.Bytes)) && uint64(size) <= uint64(len(s.Bytes))-at {
			return s
		}
	}
	return Segment{}
}

// Bytes returns those at an address of the link, or nil if they are not all in one segment.
func (f *File) Bytes(address uint64, size int) []byte {
	s := f.segment(address, size)
	if s.Bytes == nil {
		return nil
	}
	return s.Bytes[address-s.Address:][:size:size]
}

// Executable reports whether the bytes at an address of the link may be run.
func (f *File) Executable(address uint64, size int) bool { return f.segment(address, size).Executable }

// ReadOnly returns the first of some bytes at which the loader must set a word, but may not write.
func (p *Program) ReadOnly(address uint64, size int) (uint64, bool) {
	for at := address; len(p.readOnly) > 0 && at < address+uint64(size); at++ {
		if p.readOnly[at] {
			return at, true
		}
	}
	return 0, false
}

// Keeps reports whether a multiple of a boundary is still one wherever the file is loaded.
func (p *Program) Keeps(boundary int) bool {
	return !p.product.movable() || p.Alignment >= uint64(boundary)
}

// read takes an address of the loaded program. The thread pointer points to itself.
func (p *Program) read(address uint64, size int) (uint64, bool) {
	if address == p.wrap(threadPointer) {
		return cut(address, 8*size), true
	}
	var word [8]byte
	n := copy(word[:], p.Bytes(p.wrap(address-p.base), size))
	return binary.LittleEndian.Uint64(word[:]), n == size
}

// target is what the sequence's source says of its symbol. Only the address is taken from the linker.
func (p *Program) target(s *Sequence) (Target, error) {
	t := Target{Name: s.Name(), Value: symbols[s.Symbol].number, Undefined: s.Symbol == Imported || s.Symbol == Weak, Weak: s.Symbol == Weak,
		Absolute: s.Symbol.IsAbsolute(), Indirect: s.Symbol == Indirect, Public: s.Symbol != Local && symbols[s.Symbol].visibility == ""}
	if t.Undefined || t.Absolute {
		return t, nil
	}
	label := t.Name
	if t.Indirect {
		label = resolver
	}
	value, listed := p.Symbols[label]
	if !listed {
		return t, fmt.Errorf("the symbol table has no %s", label)
	}
	t.Value = value
	return t, nil
}

// Lacks says which symbol that the sequence is judged by is not in the symbol table, or returns nil.
func (p *Program) Lacks(s *Sequence) error {
	if _, listed := p.Symbols[gotFinder]; s.usesGOTAddress() && !listed {
		return fmt.Errorf("the symbol table has no %s", gotFinder)
	}
	_, err := p.target(s)
	return err
}

func (p *Program) got() uint64 {
	finder := p.base + p.Symbols[gotFinder]
	distance, _ := p.read(finder+2, p.wordSize())
	return p.wrap(finder + distance)
}

package link

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Sequence is a form with all its choices made.
type Sequence struct {
	*Form
	On     Registers
	Symbol Symbol
	Addend int
}

// String gives the form, each register, the symbol and any addend, as in "add:r9:hidden" or "lea:rax:local:8".
func (s *Sequence) String() string {
	words := []string{s.Form.Name}
	for i := range s.Registers {
		words = append(words, s.On[i].Name(s.Mode))
	}
	words = append(words, s.Symbol.String())
	if s.Addend != 0 {
		words = append(words, strconv.Itoa(s.Addend))
	}
	return strings.Join(words, ":")
}

// Parse reads what String writes, for a GOT reference or a TLS sequence.
func Parse(text string, tls bool, mode oracle.Mode) (Sequence, error) {
	words := strings.Split(strings.ToLower(text), ":")
	var s Sequence
	i := slices.IndexFunc(Forms(mode), func(f *Form) bool { return f.Name == words[0] && f.TLS == tls })
	if i < 0 {
		return s, fmt.Errorf("%d-bit mode has no such sequence as %.20q", mode, words[0])
	}
	s.Form, words = Forms(mode)[i], words[1:]
	if extra := len(words) - len(s.Registers); extra != 1 && extra != 2 {
		return s, fmt.Errorf("want %s%s:SYMBOL", s.Form.Name, strings.Repeat(":REGISTER", len(s.Registers)))
	}
	for n, registers := range s.Registers {
		register, err := choose(words[n], "register", registers, func(r Register) string { return r.Name(mode) })
		if err != nil {
			return s, err
		}
		s.On[n] = register
	}
	words = append(words[len(s.Registers):], "0")
	var err error
	if s.Symbol, err = choose(words[0], "symbol", allSymbols, Symbol.String); err != nil {
		return s, err
	}
	if s.Addend, err = choose(words[1], "addend", s.Addends(), strconv.Itoa); err != nil {
		return s, err
	}
	if !s.Valid() {
		return s, errors.New("one register cannot hold both the address of the GOT and 0")
	}
	return s, nil
}

var allSymbols = func() (all []Symbol) {
	for s := range Symbol(len(symbols)) {
		all = append(all, s)
	}
	return all
}()

func choose[T any](word, what string, among []T, name func(T) string) (T, error) {
	if i := slices.IndexFunc(among, func(choice T) bool { return name(choice) == word }); i >= 0 {
		return among[i], nil
	}
	var names []string
	for _, choice := range among {
		names = append(names, name(choice))
	}
	return among[0], fmt.Errorf("the %s is %.20q: want one of %s", what, word, strings.Join(names, ", "))
}

// Valid reports whether the registers, each of them one of its form's choices, can be used together.
func (s *Sequence) Valid() bool {
	return s.does.zero == none || s.register(s.does.zero) != s.register(s.does.got)
}

// CanBeIn reports whether the sequence has a meaning in a product.
func (s *Sequence) CanBeIn(product Product) bool {
	return s.takes(s.Symbol, product)
}

// Compiled reports whether GCC or Clang emits the sequence, so that a linker must accept it. Neither defines an absolute symbol.
func (s *Sequence) Compiled() bool {
	return s.EmittedBy != "" && !s.Symbol.IsAbsolute() && !slices.Contains(s.On[:], rsp)
}

func (s *Sequence) register(o operand) Register {
	switch o {
	case regA, regB, regC:
		return s.On[o-regA]
	case regEBX:
		return rbx
	}
	return rax
}

// Source is the sequence's lines in the syntax of the GNU assembler.
func (s *Sequence) Source() string {
	addend := ""
	if s.Addend != 0 {
		addend = fmt.Sprintf("%+d", s.Addend)
	}
	text := strings.ReplaceAll(s.text, "%A32", "%"+s.On[0].Name(oracle.Mode32))
	for i := range s.Registers {
		text = strings.ReplaceAll(text, "%"+"ABC"[i:i+1], "%"+s.On[i].Name(s.Mode))
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "+N", addend), "SYM", s.Name()) + "\n"
}

// Code is the sequence's bytes before linking, with zeros in its fields.
func (s *Sequence) Code() []byte { return s.code.with(s.On).code }

// Simpler lists sequences of the same form that differ in one plainer choice.
func (s *Sequence) Simpler() (simpler []Sequence) {
	change := func(edit func(*Sequence)) {
		other := *s
		edit(&other)
		if other != *s && other.Valid() {
			simpler = append(simpler, other)
		}
	}
	change(func(other *Sequence) { other.Symbol = Local })
	change(func(other *Sequence) { other.Addend = s.Addends()[0] })
	for i, registers := range s.Registers {
		change(func(other *Sequence) { other.On[i] = registers[0] })
	}
	return simpler
}

// Oddness is 0 for the plainest sequence, and grows with the place of its form, its symbol and its registers among their choices.
func (s *Sequence) Oddness() int {
	oddness := 16*slices.Index(Forms(s.Mode), s.Form) + 16*int(s.Symbol)
	for i, registers := range s.Registers {
		oddness += 4 * slices.Index(registers, s.On[i])
	}
	return oddness
}

package object

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// A source is a file, and the object that is being read from it. It believes no size that the
// file states. It keeps the first fault and then hands out nothing, so no step needs a check of its own.
type source struct {
	*Object
	whole *io.SectionReader
	code  map[int]*Section // by the file's own numbers
	taken uint64
	err   error
}

func newSource(name string, file *io.SectionReader) *source {
	return &source{Object: &Object{Name: name}, whole: file, code: map[int]*Section{}}
}

func (s *source) fail(err error) { s.err = cmp.Or(s.err, err) }

// require fails unless the file holds a range.
func (s *source) require(what string, offset, size uint64) {
	if total := uint64(s.whole.Size()); size > 0 && (offset > total || size > total-offset) {
		s.fail(fmt.Errorf("cut-off or corrupt file: %s has %d bytes at offset %d, but the file has %d", what, size, offset, total))
	}
}

func (s *source) read(what string, offset, size uint64) []byte {
	s.require(what, offset, size)
	s.taken += size
	switch {
	case size > MaxSection:
		s.fail(fmt.Errorf("%s has %d bytes, and the limit is 2 GiB", what, size))
	case s.taken > 2*uint64(s.whole.Size()): // a table may lie inside an executable segment, so a byte can be read twice
		s.fail(fmt.Errorf("corrupt file: %s overlaps other sections", what))
	}
	if s.err != nil || size == 0 {
		return nil
	}
	content := make([]byte, size)
	if _, err := s.whole.ReadAt(content, int64(offset)); err != nil {
		s.fail(fmt.Errorf("reading %s: %w", what, err))
	}
	return content
}

// addSection reads an executable section. Call sortSections after the last.
func (s *source) addSection(number int, name string, address, offset, size uint64) *Section {
	section := &Section{Name: name, Address: address, Code: s.read("section "+name, offset, size)}
	s.code[number] = section
	if len(section.Code) > 0 {
		s.Sections = append(s.Sections, section)
	}
	return section
}

// malformed words an error of Go's debug packages.
func malformed(format string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("cut-off or corrupt %s file: its headers point past its end", format)
	}
	return fmt.Errorf("corrupt %s file: %w", format, err)
}

// A mapping is part of a file that a program has in memory.
type mapping struct {
	address uint64
	content io.ReaderAt
	size    uint64
}

// Peek reads a linked program's memory at an address, from its file, which must
// still be open. It returns the part of the buffer that it could fill.
func (o *Object) Peek(address uint64, buffer []byte) []byte {
	for _, m := range o.memory {
		if address-m.address < m.size {
			n, _ := m.content.ReadAt(buffer, int64(address-m.address)) // short at the mapping's end
			return buffer[:n]
		}
	}
	return nil
}

package object

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
)

// From Linux's tools/perf/Documentation/jitdump-specification.txt.
const (
	jitdumpMagic        = "DTiJ"
	jitdumpMagicSwapped = "JiTD"
	jitdumpHeaderSize   = 40
	recordHeaderSize    = 16
	recordLoad          = 0
	recordMove          = 1
	loadFieldsSize      = 40
	moveFieldsSize      = 48
)

// Since 3.15, CPython writes a random marker over the end of each function, so that perf
// can tell them apart (Python/perf_jit_trampoline.c). The file does not say which release wrote it.
const (
	pythonPrefix     = "py::"
	pythonMarkerSize = 8
)

// readJitdump gives each function a section, since a JIT reuses addresses. A
// function that was moved has its last address. The file may end in mid-record.
func (o *Object) readJitdump(file *io.SectionReader) (err error) {
	head, size := header(file), file.Size()
	if len(head) < jitdumpHeaderSize {
		return errors.New("cut-off jitdump: it ends inside its header")
	}
	if o.Mode, err = elfMode("a jitdump", elf.Machine(word(head[12:16]))); err != nil {
		return err
	}
	at := int64(word(head[8:12]))
	if version := word(head[4:8]); version != 1 && version != 2 || at < jitdumpHeaderSize {
		return fmt.Errorf("corrupt or newer jitdump: it has version %d and a header of %d bytes", version, at)
	}
	byIndex := map[uint64]*Section{}
	records := bufio.NewReaderSize(io.NewSectionReader(file, at, size-at), 1<<16)
	for size-at >= recordHeaderSize {
		prefix, err := records.Peek(recordHeaderSize)
		if err != nil {
			return err
		}
		kind, length := word(prefix[:4]), int64(word(prefix[4:8]))
		// A writer that maps the file grows it by zeros, ahead of its records.
		if length > size-at || length == 0 && onlyZeros(records) {
			break
		}
		if err := o.readRecord(records, kind, length, byIndex); err != nil {
			return fmt.Errorf("corrupt jitdump: the record at offset %d %w", at, err)
		}
		at += length
	}
	o.Dump, o.JIT = true, true
	o.Format = fmt.Sprintf("jitdump, %d-bit", o.Mode)
	if at != size {
		o.Format += fmt.Sprintf(", cut off at byte %d", at)
		if !onlyZeros(bufio.NewReader(io.NewSectionReader(file, at, size-at))) {
			o.Unread = max(size-at, 0)
		}
	}
	return nil
}

func onlyZeros(r io.ByteReader) bool {
	for {
		if b, err := r.ReadByte(); err != nil || b != 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

func (o *Object) readRecord(records *bufio.Reader, kind uint64, length int64, byIndex map[uint64]*Section) error {
	if least := recordHeaderSize + map[uint64]int64{recordLoad: loadFieldsSize, recordMove: moveFieldsSize}[kind]; length < least || length > MaxSection {
		return fmt.Errorf("has the impossible size %d", length)
	}
	if kind != recordLoad && kind != recordMove {
		_, err := records.Discard(int(length))
		return err
	}
	record := make([]byte, length)
	if _, err := io.ReadFull(records, record); err != nil {
		return err
	}
	// The fields of 8 bytes, after the process and the thread.
	field := func(i int) uint64 { return word(record[recordHeaderSize+8+8*i:][:8]) }
	if kind == recordMove {
		moved := byIndex[field(4)]
		if moved == nil {
			return fmt.Errorf("moves function %d, which no record has loaded", field(4))
		}
		moved.Address = field(2)
		return nil
	}
	name, code, named := bytes.Cut(record[recordHeaderSize+loadFieldsSize:], []byte{0})
	if !named || field(2) > uint64(len(code)) {
		return fmt.Errorf("is too short for its name and %d bytes of code", field(2))
	}
	// Writers pad a record at its end, but perf takes the code from there, so some pad the name.
	spare := uint64(len(code)) - field(2)
	if nonZero := func(b byte) bool { return b != 0 }; slices.ContainsFunc(code[field(2):], nonZero) && !slices.ContainsFunc(code[:spare], nonZero) {
		code = code[spare:]
	}
	section := &Section{Address: field(1), Code: code[:field(2)]}
	if bytes.HasPrefix(name, []byte(pythonPrefix)) {
		section.Altered = min(pythonMarkerSize, len(section.Code))
	}
	byIndex[field(3)] = section
	o.addJITFunction(section, string(name))
	return nil
}

// addJITFunction adds a section that is one function, entered at its first byte.
func (o *Object) addJITFunction(s *Section, name string) {
	if len(s.Code) == 0 {
		return
	}
	s.addFunction(0, uint64(len(s.Code)))
	s.addSymbol(name, 0, uint64(len(s.Code)))
	s.addOwnTables(int(o.Mode) / 8)
	o.Sections = append(o.Sections, s)
}

// addOwnTables takes two or more addresses of the section itself in a row for a jump table.
func (s *Section) addOwnTables(wordSize int) {
	for at := 0; at < len(s.Code) && s.Address >= 1<<16; at++ { // small numbers are no sign of an address
		end := at
		for end+wordSize <= len(s.Code) && word(s.Code[end:end+wordSize])-s.Address < uint64(at) {
			end += wordSize
		}
		if end-at < 2*wordSize {
			continue
		}
		s.addData(uint64(at), uint64(end-at))
		for entry := range slices.Chunk(s.Code[at:end], wordSize) {
			s.addLabel(word(entry) - s.Address)
		}
		at = end - 1
	}
}

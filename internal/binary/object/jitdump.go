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

var fieldsSizes = map[uint64]int64{recordLoad: loadFieldsSize, recordMove: moveFieldsSize}

// Since 3.15, CPython writes a random marker over the end of each function, so that perf
// can tell them apart (Python/perf_jit_trampoline.c). The file does not say which release wrote it.
const (
	pythonPrefix     = "py::"
	pythonMarkerSize = 8
)

// A part of a jitdump ends once it has this many functions or bytes of code.
const (
	functionsInPart = 4096
	codeInPart      = 4 << 20
)

// A jitdumpReader reads the records of a file twice: first to check them and to
// learn where each function was moved last, and then for the code, a part at a time.
type jitdumpReader struct {
	file  *io.SectionReader
	start int64                  // of the first record
	end   int64                  // of the last whole one
	moves map[uint64]jitdumpMove // by the index of the function
}

type jitdumpMove struct {
	to       uint64
	recordAt int64
	loaded   bool
}

// A jitdumpRecord is a load or a move, without the fields that all records have.
type jitdumpRecord struct {
	at   int64
	kind uint64
	body []byte
}

// field gives one of the fields of 8 bytes.
func (r *jitdumpRecord) field(i int) uint64 { return word(r.body[8*i:][:8]) }

func (r *jitdumpRecord) corrupt(format string, args ...any) error {
	return fmt.Errorf("corrupt jitdump: the record at offset %d %s", r.at, fmt.Sprintf(format, args...))
}

// readJitdump checks a file, which may end in mid-record, and leaves its functions to [Object.EachPart].
func (o *Object) readJitdump(file *io.SectionReader) (err error) {
	head := header(file)
	if len(head) < jitdumpHeaderSize {
		return errors.New("cut-off jitdump: it ends inside its header")
	}
	o.Mode, err = elfMode("a jitdump", elf.Machine(word(head[12:16])))
	if err != nil {
		return err
	}
	r := &jitdumpReader{file: file, start: int64(word(head[8:12])), end: file.Size(), moves: map[uint64]jitdumpMove{}}
	if version := word(head[4:8]); version != 1 && version != 2 || r.start < jitdumpHeaderSize {
		return fmt.Errorf("corrupt or newer jitdump: it has version %d and a header of %d bytes", version, r.start)
	}
	if err := r.findMoves(); err != nil {
		return err
	}
	o.Dump, o.JIT = true, true
	o.jitdump = r
	o.Format = fmt.Sprintf("jitdump, %d-bit", o.Mode)
	if r.end != file.Size() {
		o.Format += fmt.Sprintf(", cut off at byte %d", r.end)
	}
	if !onlyZeros(r.from(r.end)) {
		o.Unread = file.Size() - r.end
	}
	return nil
}

func (r *jitdumpReader) from(at int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(r.file, at, max(r.file.Size()-at, 0)), 1<<16)
}

func onlyZeros(r io.ByteReader) bool {
	for {
		if b, err := r.ReadByte(); err != nil || b != 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

// eachRecord visits the loads and moves until visit fails, and returns where the last whole record ends. It reuses the record.
func (r *jitdumpReader) eachRecord(visit func(*jitdumpRecord) error) (end int64, err error) {
	const commonSize = recordHeaderSize + 8 // with the process and the thread
	var buffer []byte
	records, record := r.from(r.start), &jitdumpRecord{at: r.start}
	for r.end-record.at >= recordHeaderSize {
		prefix, err := records.Peek(recordHeaderSize)
		if err != nil {
			return 0, err
		}
		record.kind = word(prefix[:4])
		length := int64(word(prefix[4:8]))
		// A writer that maps the file grows it by zeros, ahead of its records.
		if length > r.end-record.at || length == 0 && onlyZeros(records) {
			break
		}
		fieldsSize, isOfCode := fieldsSizes[record.kind]
		switch {
		case length < recordHeaderSize+fieldsSize || length > MaxSection:
			err = record.corrupt("has the impossible size %d", length)
		case isOfCode:
			buffer = slices.Grow(buffer[:0], int(length))[:length]
			record.body = buffer[commonSize:]
			_, err = io.ReadFull(records, buffer)
			if err == nil {
				err = visit(record)
			}
		default:
			_, err = records.Discard(int(length))
		}
		if err != nil {
			return 0, err
		}
		record.at += length
	}
	return record.at, nil
}

func (r *jitdumpReader) findMoves() (err error) {
	r.end, err = r.eachRecord(func(record *jitdumpRecord) error {
		if record.kind == recordMove {
			r.moves[record.field(4)] = jitdumpMove{to: record.field(2), recordAt: record.at}
			return nil
		}
		_, _, err := record.function()
		return err
	})
	if err != nil || len(r.moves) == 0 {
		return err
	}
	// A list of all that was loaded could be very long, so the loads are read again.
	_, err = r.eachRecord(func(record *jitdumpRecord) error {
		if record.kind == recordMove && !r.moves[record.field(4)].loaded {
			return record.corrupt("moves function %d, which no record has loaded", record.field(4))
		}
		if move, moved := r.moves[record.field(3)]; moved && record.kind == recordLoad {
			move.loaded = true
			r.moves[record.field(3)] = move
		}
		return nil
	})
	return err
}

// function takes a load apart.
func (r *jitdumpRecord) function() (name, code []byte, err error) {
	const nameAt = loadFieldsSize - 8
	size := r.field(2)
	name, code, named := bytes.Cut(r.body[nameAt:], []byte{0})
	if !named || size > uint64(len(code)) {
		return nil, nil, r.corrupt("is too short for its name and %d bytes of code", size)
	}
	// Writers pad a record at its end, but perf takes the code from there, so some pad the name.
	spare := uint64(len(code)) - size
	if !onlyZeros(bytes.NewReader(code[size:])) && onlyZeros(bytes.NewReader(code[:spare])) {
		code = code[spare:]
	}
	return name, code[:size], nil
}

// EachPart visits the object's sections, as objects, until visit fails. Only a jitdump
// has more than one part, since it may hold millions of functions. Its file must still be open.
func (o *Object) EachPart(visit func(*Object) error) error {
	if o.jitdump == nil {
		return visit(o)
	}
	part, size := *o, 0
	_, err := o.jitdump.eachRecord(func(record *jitdumpRecord) error {
		if record.kind != recordLoad {
			return nil
		}
		if len(part.Sections) == functionsInPart || size >= codeInPart {
			if err := visit(new(part)); err != nil {
				return err
			}
			part, size = *o, 0
		}
		size += len(record.body)
		return o.jitdump.load(&part, record)
	})
	if err != nil {
		return err
	}
	return visit(&part)
}

// load gives a function a section of its own, since a JIT reuses addresses. One that was moved has its last address.
func (r *jitdumpReader) load(part *Object, record *jitdumpRecord) error {
	name, code, err := record.function()
	if err != nil {
		return err
	}
	section := &Section{Address: record.field(1), Code: bytes.Clone(code)}
	if bytes.HasPrefix(name, []byte(pythonPrefix)) {
		section.Altered = min(pythonMarkerSize, len(code))
	}
	part.addJITFunction(section, string(name))
	section.sort()
	if move := r.moves[record.field(3)]; move.recordAt > record.at {
		section.Address = move.to
	}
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

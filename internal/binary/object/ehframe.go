package object

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
)

// Pointer encodings of .eh_frame, from the Linux Standard Base's "DWARF Extensions".
const (
	encodingFormat   = 0x0f
	encodingBase     = 0x70
	encodingRelative = 0x10
)

// A frame is the range of code that one unwind entry covers.
type frame struct {
	field       int // offset of the start address in the table, which a relocation may name
	start, size uint64
}

// An unwindTable is the content of .eh_frame.
type unwindTable struct {
	content  []byte
	address  uint64
	wordSize int
}

// frames calls visit for each entry that gives the bounds of a function.
func (t unwindTable) frames(visit func(frame)) error {
	encodings := map[int]byte{} // of the addresses in the entries that refer to each usable CIE
	for at := 0; at+4 <= len(t.content); {
		r := unwindReader{unwindTable: t, at: at}
		length := r.fixed(4)
		if length == 0 {
			return nil
		}
		if length == 0xffffffff {
			length = r.fixed(8)
		}
		if r.short || length > uint64(len(t.content)-r.at) {
			return fmt.Errorf("corrupt .eh_frame: the entry at offset %d runs past its end", at)
		}
		r.content = t.content[:r.at+int(length)]
		idAt := r.at
		if id := r.fixed(4); id == 0 {
			if encoding, usable := r.commonEntry(); usable {
				encodings[at] = encoding
			}
		} else if encoding, usable := encodings[idAt-int(id)]; usable {
			f := frame{field: r.at}
			f.start = r.pointer(encoding)
			f.size = r.pointer(encoding & encodingFormat)
			if !r.short && f.size > 0 {
				visit(f)
			}
		}
		at = len(r.content)
	}
	return nil
}

// An unwindReader reads fields in turn. Past the end it gives zeros and sets short.
type unwindReader struct {
	unwindTable
	at    int
	short bool
}

// commonEntry reads a CIE. One of unknown layout is not usable, nor that of signal
// trampolines, whose entries start a byte early, inside the padding before them.
func (r *unwindReader) commonEntry() (encoding byte, usable bool) {
	version := r.fixed(1)
	name, _, _ := bytes.Cut(r.content[r.at:], []byte{0})
	r.at = min(r.at+len(name)+1, len(r.content))
	letters, sized := strings.CutPrefix(string(name), "z")
	if !sized {
		return 0, letters == ""
	}
	r.varint() // code alignment
	r.varint() // data alignment
	if version == 1 {
		r.fixed(1) // return address register
	} else {
		r.varint()
	}
	r.varint() // length of what follows
	for _, letter := range letters {
		switch letter {
		case 'R':
			encoding = byte(r.fixed(1))
		case 'P':
			r.pointer(byte(r.fixed(1)))
		case 'L':
			r.fixed(1)
		default:
			return 0, false
		}
	}
	return encoding, !r.short && encoding&^encodingFormat <= encodingRelative
}

func (r *unwindReader) pointer(encoding byte) uint64 {
	field := r.address + uint64(r.at)
	var value uint64
	switch format := encoding & encodingFormat; format {
	case 0x0:
		value = r.fixed(r.wordSize)
	case 0x1:
		value = r.varint()
	case 0x2, 0x3, 0x4: // of 2, 4 and 8 bytes
		value = r.fixed(1 << (format - 1))
	case 0xa, 0xb, 0xc: // the same, signed
		size := 1 << (format - 9)
		value = uint64(int64(r.fixed(size)<<(64-8*size)) >> (64 - 8*size))
	default:
		r.short = true
	}
	if encoding&encodingBase == encodingRelative {
		value += field
	}
	if r.wordSize == 4 {
		return uint64(uint32(value))
	}
	return value
}

func (r *unwindReader) fixed(size int) uint64 {
	if size > len(r.content)-r.at {
		r.short = true
		return 0
	}
	r.at += size
	return word(r.content[r.at-size : r.at])
}

func (r *unwindReader) varint() uint64 {
	value, n := binary.Uvarint(r.content[r.at:])
	if n <= 0 {
		r.short = true
		return 0
	}
	r.at += n
	return value
}

// word reads a little-endian number of up to 8 bytes.
func word(field []byte) uint64 {
	var whole [8]byte
	copy(whole[:], field)
	return binary.LittleEndian.Uint64(whole[:])
}

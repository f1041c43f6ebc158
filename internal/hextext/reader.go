package hextext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line that a [Reader] takes, in bytes.
const MaxLine = 4 << 20

// defaultChunk is the size of the buffer that Next makes when given none.
const defaultChunk = 64 << 10

// A Chunk is a block of whole lines.
type Chunk struct {
	Text      []byte // each line ends in LF, except perhaps the input's last
	FirstLine int    // the number of the first, from 1

	nextAddress uint64 // as in parser
}

// cutLine takes the first line off the chunk, and returns it without the LF.
func (c *Chunk) cutLine() (line []byte, number int) {
	if i := bytes.IndexByte(c.Text, '\n'); i >= 0 {
		line, c.Text = c.Text[:i], c.Text[i+1:]
	} else {
		line, c.Text = c.Text, nil
	}
	c.FirstLine++
	return line, c.FirstLine - 1
}

// Cut takes the first input off the chunk: a line, with those onto which objdump
// wrapped it. It appends the bytes, if any, to dst, and may overwrite the spare
// capacity. bits is the mode, which a listing's file format must not contradict.
func (c *Chunk) Cut(dst []byte, bits int) ([]byte, error) {
	line, number := c.cutLine()
	if out, ok := appendPlain(dst, line); ok {
		return out, nil
	}
	p := parser{bits: bits, nextAddress: c.nextAddress}
	out, err := p.parseLine(dst, line, number)
	c.nextAddress = p.nextAddress
	if err == nil && p.inComment {
		err = p.errorAt(len(line), "the /* comment does not end on this line")
	}
	for first := p.Row; err == nil && first.Listed; {
		rest := *c
		line, number = rest.cutLine()
		more, notRow := p.parseLine(out, line, number)
		if notRow != nil || p.Text != nil || p.Address != first.Address+uint64(len(out)-len(dst)) {
			break
		} else if first.Text == nil {
			err = p.errorAt(0, "this row may go on from the last or start an instruction"+bytesAlone)
		}
		out, *c = more, rest
	}
	return out, err
}

// settled returns the length of text, less a listing's last instruction, which may yet wrap.
func settled(text []byte) int {
	const mostRows = 15
	for end, rows := len(text), 0; end > 0 && rows < mostRows; rows++ {
		start := bytes.LastIndexByte(text[:end-1], '\n') + 1
		var p parser
		if _, err := p.parseLine(nil, text[start:end-1], 0); err != nil || !p.Listed {
			break
		} else if p.Text != nil {
			return start
		}
		end = start
	}
	return len(text)
}

// A Reader cuts text into chunks that can be parsed in parallel. It takes UTF-8,
// or UTF-16 with a byte order mark, and turns CRLF and CR into LF.
// It is not safe for concurrent use.
type Reader struct {
	src     io.Reader
	encoded *bufio.Reader // the input of src, if src decodes text with a BOM
	started bool
	afterCR bool   // the last byte read was CR, so an LF next is part of it
	partial []byte // the start of the next line
	line    int    // its number
	err     error  // for when the whole lines before it are handed out
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{src: r, line: 1} }

// Next reads into buf, up to its capacity, and returns the whole lines in it. It
// waits for one input only, so a program may converse through a pipe. Text is in
// a new array if a line outgrows buf; the Reader keeps neither. Next returns
// either lines or an error, which is io.EOF at the end.
func (r *Reader) Next(buf []byte) (Chunk, error) {
	if r.err != nil {
		return Chunk{}, r.err
	}
	buf = append(buf[:0], r.partial...)
	whole, lines := 0, bytes.LastIndexByte(buf, '\n')+1 // where the whole inputs end, and the whole lines
	for r.err == nil && (whole == 0 || len(buf) < cap(buf) && r.encoded != nil && r.encoded.Buffered() > 0) {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, max(len(buf), defaultChunk))
		}
		// Stopping one byte past the limit leaves only the last line to measure.
		start := len(buf)
		buf = buf[:start+r.read(buf[start:min(cap(buf), lines+MaxLine+1)])]
		if i := bytes.LastIndexByte(buf[start:], '\n'); i >= 0 {
			lines = start + i + 1
			whole = settled(buf[:lines])
		}
		if len(buf)-lines > MaxLine {
			r.err = &Error{
				Line: r.line + bytes.Count(buf, []byte{'\n'}), Column: 1,
				Cause: fmt.Sprintf("the line is over the limit of %d MiB", MaxLine>>20),
			}
		}
	}
	if errors.Is(r.err, io.EOF) {
		whole = len(buf)
	}
	if whole == 0 {
		return Chunk{}, r.err
	}
	chunk := Chunk{Text: buf[:whole], FirstLine: r.line}
	r.partial = append(r.partial[:0], buf[whole:]...)
	r.line += bytes.Count(chunk.Text, []byte{'\n'})
	return chunk, nil
}

// read reads once into p, as UTF-8 with LF line ends.
func (r *Reader) read(p []byte) int {
	var n int
	n, r.err = r.src.Read(p)
	if n > 0 && !r.started {
		r.started = true
		// Each BOM starts with EF, FE or FF. Other text skips the decoder's copy.
		if p[0] >= 0xef && (r.err == nil || errors.Is(r.err, io.EOF)) {
			r.encoded = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(bytes.Clone(p[:n])), r.src), 1<<20)
			r.src = transform.NewReader(r.encoded, unicode.BOMOverride(transform.Nop))
			n, r.err = r.src.Read(p)
		}
	}
	return r.normalize(p[:n])
}

// normalize rewrites the line ends of text in place, and returns its new length.
func (r *Reader) normalize(text []byte) int {
	n := 0
	for rest := text; len(rest) > 0; {
		if r.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var before []byte
		before, rest, r.afterCR = bytes.Cut(rest, []byte{'\r'})
		if len(before) == len(text) {
			return len(text)
		}
		n += copy(text[n:], before)
		if r.afterCR {
			text[n] = '\n'
			n++
		}
	}
	return n
}

// ReadAll returns the bytes of all the lines of r, joined. Unlike with [Chunk.Cut],
// brackets and /* */ comments may span lines, and a listing must have no gaps.
func ReadAll(r io.Reader, bits int) ([]byte, error) {
	var (
		code, buf []byte
		p         = parser{bits: bits}
		opened    int // the line where what is still open began
		origin    Row // where a listing puts the first byte
	)
	for lines := NewReader(r); ; {
		chunk, err := lines.Next(buf)
		switch {
		case errors.Is(err, io.EOF) && (p.depth > 0 || p.inComment):
			return nil, &Error{Line: opened, Column: 1, Cause: "a bracket or comment that opens on this line is never closed"}
		case errors.Is(err, io.EOF):
			return code, nil
		case err != nil:
			return nil, err
		}
		for buf = chunk.Text; len(chunk.Text) > 0; {
			line, number := chunk.cutLine()
			if p.depth == 0 && !p.inComment {
				opened = number
			}
			offset := uint64(len(code))
			code, err = p.parseLine(code, line, number)
			if err != nil {
				return nil, err
			} else if p.Listed && origin.Listed && p.Address-offset != origin.Address {
				return nil, p.errorAt(0, "the address does not follow on from the line before; give one stretch of code at a time")
			} else if p.Listed {
				origin = Row{Listed: true, Address: p.Address - offset}
			}
		}
	}
}

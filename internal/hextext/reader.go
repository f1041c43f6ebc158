package hextext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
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
}

// Lines yields each line's number and its text, without the LF.
func (c Chunk) Lines() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for number, text := c.FirstLine, c.Text; len(text) > 0; number++ {
			line := text
			if i := bytes.IndexByte(text, '\n'); i >= 0 {
				line, text = text[:i], text[i+1:]
			} else {
				text = nil
			}
			if !yield(number, line) {
				return
			}
		}
	}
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
// waits for one line only, so a program may converse through a pipe. Text is in
// a new array if a line outgrows buf; the Reader keeps neither. Next returns
// either lines or an error, which is io.EOF at the end.
func (r *Reader) Next(buf []byte) (Chunk, error) {
	if r.err != nil {
		return Chunk{}, r.err
	}
	buf = append(buf[:0], r.partial...)
	whole := 0 // buf[:whole] is whole lines
	for r.err == nil && (whole == 0 || len(buf) < cap(buf) && r.encoded != nil && r.encoded.Buffered() > 0) {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, max(len(buf), defaultChunk))
		}
		// Stopping one byte past the limit leaves only the last line to measure.
		start := len(buf)
		buf = buf[:start+r.read(buf[start:min(cap(buf), whole+MaxLine+1)])]
		if i := bytes.LastIndexByte(buf[start:], '\n'); i >= 0 {
			whole = start + i + 1
		}
		if len(buf)-whole > MaxLine {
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

// ReadAll returns the bytes of all the lines of r, joined. Unlike with [Parse],
// brackets and /* */ comments may span lines.
func ReadAll(r io.Reader) ([]byte, error) {
	var (
		code, buf []byte
		p         parser
		opened    int // the line where what is still open began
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
		buf = chunk.Text
		code = slices.Grow(code, len(buf)/2)
		for number, line := range chunk.Lines() {
			if p.depth == 0 && !p.inComment {
				opened = number
				if out, ok := appendPlain(code, line); ok {
					code = out
					continue
				}
			}
			if code, err = p.parseLine(code, line); err != nil {
				return nil, AtLine(err, number)
			}
		}
	}
}

// AtLine returns an error of [Parse] with its line number set.
func AtLine(err error, line int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{Line: line, Column: e.Column, Cause: e.Cause}
	}
	return err
}

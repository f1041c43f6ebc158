// Package explain splits bytes into instructions, and shows each oracle's answer for each.
package explain

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/nopdiff/nopdiff/internal/compare"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Options choose what a Writer shows.
type Options struct {
	Mode  oracle.Mode
	JSON  bool // one object a line, in place of text
	Words bool // each oracle's disassembly too, which is slow
}

// A Writer explains inputs in the order in which they are added.
type Writer struct {
	Options
	out     *bufio.Writer
	panel   *compare.Panel
	inputs  []oracle.Input
	pending []piece
	answers []report.Answer
	spelt   map[report.Answer][]byte // few answers are distinct
}

// A piece is one instruction of an input.
type piece struct {
	whole  []byte
	offset int
	last   bool
}

const batchSize = 4096

// NewWriter returns a writer that asks the panel.
func NewWriter(out io.Writer, panel *compare.Panel, options Options) *Writer {
	return &Writer{Options: options, out: bufio.NewWriterSize(out, 1<<16), panel: panel, spelt: map[report.Answer][]byte{}}
}

// Add explains code up to its end, or to the first bytes that are no instruction. Code must not change before Flush.
func (w *Writer) Add(code []byte) error {
	for offset, last := 0, len(code) == 0; !last; {
		length := int(model.Decode(code[offset:], w.Mode).Length)
		last = length == 0 || offset+length == len(code)
		w.inputs, w.pending = append(w.inputs, oracle.NewInput(code[offset:])), append(w.pending, piece{code, offset, last})
		if offset += length; len(w.pending) == batchSize {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush writes all that was added.
func (w *Writer) Flush() error {
	truths, err := w.panel.Ask(oracle.Batch{Mode: w.Mode, Inputs: w.inputs})
	if err != nil {
		return err
	}
	for i, p := range w.pending {
		w.answers = w.panel.AppendAnswers(w.answers[:0], i)
		if w.Words {
			w.panel.AddWords(w.answers, w.Mode, w.inputs[i].Code())
		}
		line := w.out.AvailableBuffer()
		if w.JSON {
			line = w.appendJSON(line, p, truths[i])
		} else {
			line = w.appendText(line, p, truths[i])
		}
		if _, err := w.out.Write(line); err != nil {
			return err
		}
	}
	w.inputs, w.pending = w.inputs[:0], w.pending[:0]
	if w.Words {
		clear(w.spelt)
	}
	return w.out.Flush()
}

func (w *Writer) appendJSON(line []byte, p piece, truth oracle.Result) []byte {
	if p.offset == 0 {
		line = strconv.AppendInt(append(line, `{"mode":`...), int64(w.Mode), 10)
		line = append(hex.AppendEncode(append(line, `,"bytes":"`...), p.whole), `","instructions":[`...)
	}
	line = strconv.AppendInt(append(line, `{"offset":`...), int64(p.offset), 10)
	line = strconv.AppendInt(append(line, `,"length":`...), int64(truth.Length), 10)
	line = append(append(append(line, `,"class":"`...), truth.Class.String()...), `","oracles":{`...)
	for i, answer := range w.answers {
		if w.spelt[answer] == nil {
			unnamed := answer
			unnamed.Oracle = ""
			object, _ := json.Marshal(map[string]report.Answer{answer.Oracle: unnamed}) // plain fields cannot fail
			w.spelt[answer] = object[1 : len(object)-1]
		}
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, w.spelt[answer]...)
	}
	if p.last {
		return append(line, "}}]}\n"...)
	}
	return append(line, "}},"...)
}

func (w *Writer) appendText(line []byte, p piece, truth oracle.Result) []byte {
	if p.offset == 0 {
		line = fmt.Appendf(line, "%x in %d-bit mode\n", p.whole, w.Mode)
	}
	code := p.whole[p.offset:]
	inst := model.Decode(code, w.Mode)
	if code = code[:min(len(code), oracle.MaxLength+1)]; inst.Length != 0 {
		code = code[:inst.Length]
	}
	line = fmt.Appendf(line, "%4d  % X  %s: it %s\n", p.offset, code, truth.Class, inst.Describe())
	for _, answer := range w.answers {
		if w.spelt[answer] == nil {
			w.spelt[answer] = answerLine(answer)
		}
		line = append(line, w.spelt[answer]...)
	}
	return line
}

func answerLine(answer report.Answer) []byte {
	said := answer.Status
	if answer.Length != 0 {
		said = "length " + strconv.Itoa(answer.Length)
	}
	if answer.Class != oracle.Unknown {
		said += ", " + answer.Class.String()
	}
	if answer.Wrong {
		said += " (wrong)"
	}
	if answer.Text == "" || answer.Oracle == "model" { // the model's words are in the line above
		return fmt.Appendf(nil, "        %-10s %s\n", answer.Oracle, said)
	}
	return fmt.Appendf(nil, "        %-10s %-24s %s\n", answer.Oracle, said, render.Plain(answer.Text))
}

// Package explain splits bytes into instructions, and shows each oracle's answer for each.
package explain

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Options choose what is shown.
type Options struct {
	Mode  oracle.Mode
	JSON  bool // one object a line, in place of text
	Words bool // each oracle's disassembly too, which is slow
}

// A writer explains inputs in the order in which they are added.
type writer struct {
	Options
	task
	stopped <-chan struct{} // closed when a task fails
	out     io.Writer
	text    []byte // not yet written
	panel   *panel.Panel
	inputs  []oracle.Input
	pending []piece
	key     []byte
	spelt   map[string][]byte
}

// A piece is one instruction of an input.
type piece struct {
	whole  []byte
	offset int
	length int // of the bytes to show
	last   bool
}

const batchSize, mostRemembered, mostHeld = 4096, 1 << 15, 16 << 20

// add explains code up to its end, or to the first bytes that are no instruction. Code must not change before flush.
func (w *writer) add(code []byte) error {
	for offset, last := 0, len(code) == 0; !last; {
		length := int(model.Decode(code[offset:], w.Mode).Length)
		last = length == 0 || offset+length == len(code)
		shown := cmp.Or(length, min(len(code)-offset, oracle.MaxLength+1))
		w.inputs, w.pending = append(w.inputs, oracle.NewInput(code[offset:])), append(w.pending, piece{code, offset, shown, last})
		if offset += length; len(w.pending) == batchSize {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush puts all that was added into words, and writes them if they are many.
func (w *writer) flush() error {
	truths, err := w.panel.Ask(oracle.Batch{Mode: w.Mode, Inputs: w.inputs})
	if err != nil {
		return err
	}
	for i, p := range w.pending {
		if w.JSON {
			w.text = w.appendJSON(w.text, p, w.spell(i, nil, truths[i], jsonBody))
		} else {
			w.text = w.appendText(w.text, p, w.spell(i, p.whole[p.offset:][:p.length], truths[i], w.textBody))
		}
	}
	if w.inputs, w.pending = w.inputs[:0], w.pending[:0]; len(w.text) > mostHeld {
		return w.write()
	}
	return nil
}

// write holds the text back until the task's turn, and drops it if an earlier task has failed.
func (w *writer) write() (err error) {
	select {
	case <-w.turn:
		_, err = w.out.Write(w.text)
	case <-w.stopped:
	}
	w.text = w.text[:0]
	return err
}

// spell returns what body writes about instruction i of the batch. Few differ, so it is remembered.
func (w *writer) spell(i int, code []byte, truth oracle.Result, body func([]byte, oracle.Result, []report.Answer) []byte) []byte {
	w.key = append(append(w.panel.AppendDigest(w.key[:0], i), truth.Length, byte(truth.Class)), code...)
	if text, ok := w.spelt[string(w.key)]; ok {
		return text
	}
	answers := w.panel.AppendAnswers(nil, i)
	if w.Words {
		w.panel.AddWords(answers, w.Mode, w.inputs[i].Code())
		return body(code, truth, answers)
	}
	if len(w.spelt) == mostRemembered {
		clear(w.spelt)
	}
	text := body(code, truth, answers)
	w.spelt[string(w.key)] = text
	return text
}

func (w *writer) appendJSON(line []byte, p piece, body []byte) []byte {
	if p.offset == 0 {
		line = strconv.AppendInt(append(line, `{"mode":`...), int64(w.Mode), 10)
		line = append(hex.AppendEncode(append(line, `,"bytes":"`...), p.whole), `","instructions":[`...)
	}
	line = append(strconv.AppendInt(append(line, `{"offset":`...), int64(p.offset), 10), body...)
	if p.last {
		return append(line, "}]}\n"...)
	}
	return append(line, "},"...)
}

func jsonBody(_ []byte, truth oracle.Result, answers []report.Answer) []byte {
	byName := map[string]report.Answer{}
	for _, answer := range answers {
		name := answer.Oracle
		answer.Oracle = ""
		byName[name] = answer
	}
	object, _ := json.Marshal(byName) // plain fields cannot fail
	return fmt.Appendf(nil, `,"length":%d,"class":%q,"oracles":%s`, truth.Length, truth.Class, object)
}

func (w *writer) appendText(line []byte, p piece, body []byte) []byte {
	if p.offset == 0 {
		line = fmt.Appendf(hex.AppendEncode(line, p.whole), " in %d-bit mode\n", w.Mode)
	}
	return append(fmt.Appendf(line, "%4d", p.offset), body...)
}

func (w *writer) textBody(code []byte, truth oracle.Result, answers []report.Answer) []byte {
	inst := model.Decode(code, w.Mode)
	text := fmt.Appendf(make([]byte, 0, 256), "  % X  %s: it %s\n", code, truth.Class, inst.Describe())
	for _, answer := range answers {
		text = appendAnswer(text, answer)
	}
	return text
}

func appendAnswer(text []byte, answer report.Answer) []byte {
	const nameAt, saidAt, wordsAt = 8, 19, 44
	start := len(text)
	column := func(at int) []byte { return append(text, blanks[:max(1, at-len(text)+start)]...) }
	text = append(column(nameAt), answer.Oracle...)
	if text = column(saidAt); answer.Length == 0 {
		text = append(text, answer.Status...)
	} else {
		text = strconv.AppendInt(append(text, "length "...), int64(answer.Length), 10)
	}
	if answer.Class != oracle.Unknown {
		text = append(append(text, ", "...), answer.Class.String()...)
	}
	if answer.Wrong {
		text = append(text, " (wrong)"...)
	}
	if answer.Text != "" && answer.Oracle != "model" { // the model's words are in the line above
		text = append(column(wordsAt), render.Plain(answer.Text)...)
	}
	return append(text, '\n')
}

var blanks = strings.Repeat(" ", 44)

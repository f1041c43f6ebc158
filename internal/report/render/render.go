// Package render writes a report in each format. Whatever a report holds is
// untrusted text, and stays text in all of them.
package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

// Formats lists the names that Write takes.
var Formats = []string{"text", "json", "junit", "sarif", "html", "markdown"}

// Options are the choices that are no part of a report.
type Options struct {
	Color   bool   // text: use terminal colours
	Verbose bool   // give known findings and notes in full, in text and SARIF
	Version string // of diffrun, for the formats that name their tool
}

// A writer need not check its writes: the buffer keeps the first error for Flush.
type writer func(*bufio.Writer, *report.Report, Options) error

// Write normalizes the report and writes it in one of the Formats.
func Write(w io.Writer, r *report.Report, format string, options Options) error {
	write, ok := map[string]writer{
		"text": writeText, "json": writeReport, "junit": writeJUnit, "sarif": writeSARIF, "html": writeHTML, "markdown": writeMarkdown,
	}[format]
	if !ok {
		return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats, ", "))
	}
	return write.to(w, r, options)
}

// Text is Write in one format, so that a program links no other. That matters in a
// user's fuzz test, where each execution pays for all the code that is linked.
func Text(w io.Writer, r *report.Report) error { return writer(writeText).to(w, r, Options{}) }

// JSON is like [Text].
func JSON(w io.Writer, r *report.Report) error { return writer(writeReport).to(w, r, Options{}) }

func (write writer) to(w io.Writer, r *report.Report, options Options) error {
	r.Normalize()
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, r, options); err != nil {
		return err
	}
	return buffered.Flush()
}

// WriteFile is Write to a file, which it replaces atomically.
func WriteFile(path string, r *report.Report, format string, options Options) error {
	var file bytes.Buffer
	if err := Write(&file, r, format, options); err != nil {
		return err
	}
	return safefile.Write(path, file.Bytes())
}

func writeReport(w *bufio.Writer, r *report.Report, _ Options) error { return writeJSON(w, r) }

// writeJSON writes indented JSON that is safe to print, with each list of numbers on one line.
func writeJSON(w *bufio.Writer, value any) error {
	var indented bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	first, afterNumber := true, false
	for line := range bytes.Lines(indented.Bytes()) {
		line = line[:len(line)-1]
		content := bytes.TrimLeft(line, " ")
		number := '0' <= content[0] && content[0] <= '9'
		if number || afterNumber {
			line = content
		} else if !first {
			_ = w.WriteByte('\n')
		}
		first, afterNumber = false, number
		writeEscaped(w, line)
	}
	return w.WriteByte('\n')
}

// writeEscaped escapes what encoding/json leaves bare and a terminal would act
// on. That includes U+FFFD, so that invalid UTF-8 is the same after a merge.
func writeEscaped(w *bufio.Writer, line []byte) {
	for {
		at := bytes.IndexFunc(line, func(c rune) bool { return c > '~' && (c == utf8.RuneError || !visible(c)) })
		if at < 0 {
			_, _ = w.Write(line)
			return
		}
		_, _ = w.Write(line[:at])
		c, size := utf8.DecodeRune(line[at:])
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(w, `\u%04x`, unit)
		}
		line = line[at+size:]
	}
}

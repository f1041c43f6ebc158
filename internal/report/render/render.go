// Package render writes a report in each format. Whatever a report holds is
// untrusted text, and stays text in all of them.
package render

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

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

var writers = map[string]writer{
	"text": writeText, "junit": writeJUnit, "sarif": writeSARIF, "html": writeHTML, "markdown": writeMarkdown,
	"json": func(w *bufio.Writer, r *report.Report, _ Options) error { return writeJSON(w, r) },
}

// Write normalizes the report and writes it in one of the Formats.
func Write(w io.Writer, r *report.Report, format string, options Options) error {
	write, ok := writers[format]
	if !ok {
		return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats, ", "))
	}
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

package proc

import (
	"strconv"
	"strings"
	"unicode"
)

const (
	keptBytes  = 64 << 10 // enough for a message and the stack trace after it
	shownBytes = 2048
	shownLines = 12
)

// A Tail keeps the end of what is written to it.
type Tail struct {
	buf []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.buf = append(t.buf, p...)
	if len(t.buf) > 2*keptBytes {
		t.buf = append(t.buf[:0], last(t.buf, keptBytes)...)
	}
	return len(p), nil
}

// String returns the last lines, made Printable.
func (t *Tail) String() string {
	lines := strings.Split(Printable(string(last(t.buf, shownBytes))), "\n")
	return strings.Join(last(lines, shownLines), "\n")
}

// LastWords is String, but begins with the program's message if a long trace has pushed that out of the last lines.
func (t *Tail) LastWords() string {
	shown := t.String()
	if said := message(Printable(string(last(t.buf, keptBytes)))); !strings.Contains(shown, said) {
		return said + "\n...\n" + shown
	}
	return shown
}

func last[T any](all []T, n int) []T { return all[max(0, len(all)-n):] }

// Printable trims a program's output, and escapes whatever a terminal would not show as text.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Indented puts a program's words under a heading, to follow a message. With no words it is empty.
func Indented(heading, words string) string {
	if words == "" {
		return ""
	}
	return "\n" + heading + "\n  " + strings.ReplaceAll(words, "\n", "\n  ")
}

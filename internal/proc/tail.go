package proc

import (
	"strconv"
	"strings"
	"unicode"
)

const tailBytes, tailLines = 2048, 12

// A Tail keeps the end of what is written to it.
type Tail struct {
	buf []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.buf = append(t.buf, p[max(0, len(p)-tailBytes):]...)
	t.buf = t.buf[:copy(t.buf, t.buf[max(0, len(t.buf)-tailBytes):])]
	return len(p), nil
}

// String returns the last lines, made Printable.
func (t *Tail) String() string {
	lines := strings.Split(Printable(string(t.buf)), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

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

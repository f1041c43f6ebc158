package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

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

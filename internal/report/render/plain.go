package render

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain makes untrusted text safe for one line of a terminal. Control
// characters (newline and tab too), bidirectional overrides and invalid UTF-8
// become the escapes that Go would write.
func Plain(text string) string {
	var out strings.Builder
	done := 0
	for at, c := range text {
		size := utf8.RuneLen(c)
		if c == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			size = 1
		} else if visible(c) {
			continue
		}
		quoted := strconv.QuoteToASCII(text[at : at+size])
		out.WriteString(text[done:at])
		out.WriteString(quoted[1 : len(quoted)-1])
		done = at + size
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func visible(c rune) bool { return ' ' <= c && c <= '~' || unicode.IsGraphic(c) }

// plainLines is Plain for text of several lines, such as a source file.
func plainLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimRight(text, "\r\n")) {
		lines = append(lines, Plain(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	return lines
}

// clip keeps about limit bytes of text, and says if there was more.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "... " + moreBytes(len(text)-limit)
}

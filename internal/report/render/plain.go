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

// longestField is how much of one string a format of bounded size shows.
const longestField = 2000

// short is Plain for the formats of bounded size.
func short(text string) string { return Plain(clip(text, longestField)) }

// fit joins what show gives for the first items, up to limit bytes in all, and says how many of the noun are left out.
func fit[T any](items []T, limit int, noun string, show func(T) string) (text, omitted string) {
	var out strings.Builder
	for i, item := range items {
		part := show(item)
		if out.Len()+len(part) > limit {
			return out.String(), leftOut(len(items)-i, noun)
		}
		out.WriteString(part)
	}
	return out.String(), ""
}

func leftOut(n int, noun string) string {
	return "Left out to keep this short: " + plural(n, noun) + ". The JSON report has everything."
}

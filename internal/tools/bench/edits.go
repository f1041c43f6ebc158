package main

// This file makes one-token edits of C++ or Go, all in one build. Each stretch of
// statements becomes a chain of ifs, with a copy for each edit and the original
// last. The environment variable EDIT picks the copy that runs.

import (
	"fmt"
	"log"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A stretch is some whole statements, which declare nothing that is used after them.
type stretch struct {
	after string // the text before it
	until string // the text after it; if empty, it is the first block after that
}

// An edit replaces the bytes of a file from start to end.
type edit struct {
	number     int
	start, end int
	to         string
	line       string // with the change marked
}

// A language is what differs between C++ and Go in the chain of ifs.
type language struct {
	chosen   string // an expression for the number in EDIT
	fileName string // a format for the directive that names a copy in the compiler's messages
}

var swappedTokens = map[string]string{
	" < ": " <= ", " <= ": " < ", " > ": " >= ", " >= ": " > ", " == ": " != ", " != ": " == ", " && ": " || ", " || ": " && ",
	" + ": " - ", " - ": " + ", " += ": " -= ", " -= ": " += ", " & ": " | ", " | ": " & ", " |= ": " &= ", " ^= ": " |= ",
	" % ": " / ", " * ": " + ", " >> ": " << ", " << ": " >> ", "++": "--", "!": "", "~": "", "true": "false", "false": "true",
}

// token matches comments, strings and directives too, so that nothing inside them is edited.
var token = regexp.MustCompile(`(?m)//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\])*"|^\s*#.*|\b(?:\w*ASSERT|assert)\(.*| [-+*%&|^<>=!]{1,2} |\+\+|!=?|~|\w+`)

func (s stretch) find(source string) (start, end int) {
	start = strings.Index(source, s.after) + len(s.after)
	if strings.Count(source, s.after) != 1 || !strings.Contains(source[start:], s.until) {
		log.Panicf("this release has not just one stretch after %q", s.after)
	}
	if s.until != "" {
		return start, start + strings.Index(source[start:], s.until)
	}
	start += strings.Index(source[start:], "{") + 1
	for depth := 1; depth > 0; end++ {
		depth += map[byte]int{'{': 1, '}': -1}[source[start+end]]
	}
	return start, start + end - 1
}

// replacements gives an operator its usual slip, and a number its two neighbours.
func replacements(text string) []string {
	if to, ok := swappedTokens[text]; ok {
		return []string{to}
	}
	digits := strings.TrimRight(text, "uUlL")
	n, err := strconv.ParseInt(digits, 0, 64)
	if err != nil {
		return nil
	}
	format := "%d" + text[len(digits):]
	if strings.HasPrefix(digits, "0x") {
		format = "%#x" + text[len(digits):]
	}
	if n == 0 {
		return []string{fmt.Sprintf(format, 1)}
	}
	return []string{fmt.Sprintf(format, n+1), fmt.Sprintf(format, n-1)}
}

// editsOf lists every edit of the stretches, numbered from first.
func editsOf(source string, stretches []stretch, first int) (edits []edit) {
	for _, s := range stretches {
		from, until := s.find(source)
		for _, match := range token.FindAllStringIndex(source[from:until], -1) {
			start, end := from+match[0], from+match[1]
			before := source[strings.LastIndexByte(source[:start], '\n')+1 : start]
			after, _, _ := strings.Cut(source[end:], "\n")
			for _, to := range replacements(source[start:end]) {
				line := fmt.Sprintf("%d: %s«%s→%s»%s", 1+strings.Count(source[:start], "\n"), strings.TrimLeft(before, "\t "), source[start:end], to, after)
				edits = append(edits, edit{first + len(edits), start, end, to, line})
			}
		}
	}
	return edits
}

// withEdits returns the source with a chain of ifs for each stretch.
func (l language) withEdits(source string, stretches []stretch, edits []edit) string {
	var spans [][2]int
	for _, s := range stretches {
		start, end := s.find(source)
		spans = append(spans, [2]int{start, end})
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var out strings.Builder
	done := 0
	for _, span := range spans {
		start, end := span[0], span[1]
		out.WriteString(source[done:start] + "\n")
		for _, e := range edits {
			if e.start >= start && e.end <= end {
				fmt.Fprintf(&out, "if (%s == %d) {\n"+l.fileName+"\n%s%s%s\n} else ",
					l.chosen, e.number, fmt.Sprint("edit", e.number), source[start:e.start], e.to, source[e.end:end])
			}
		}
		fmt.Fprintf(&out, "{\n"+l.fileName+"\n%s\n}\n", "original", source[start:end])
		done = end
	}
	return out.String() + source[done:]
}

var namedEdit = regexp.MustCompile(`\bedit(\d+):`)

// withoutRefused drops the edits that a compiler's messages name.
func withoutRefused(edits []edit, messages string) []edit {
	refused := map[string]bool{}
	for _, match := range namedEdit.FindAllStringSubmatch(messages, -1) {
		refused[match[1]] = true
	}
	return slices.DeleteFunc(slices.Clone(edits), func(e edit) bool { return refused[strconv.Itoa(e.number)] })
}

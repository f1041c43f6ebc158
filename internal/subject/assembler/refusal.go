package assembler

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// Some layouts cannot be written, and a tool is right to refuse them. They are too common to give each a process.
// So a file holds many, each case whose line the tool names gets its answer, and the others are assembled again.

// assemble runs the tool on one file of cases, and again without those that it may refuse and does.
func (a *assembler) assemble(ctx context.Context, s setting, cases []*entry, patience time.Duration) (outcome, error) {
	if !s.doubtful {
		return a.assembleOnce(ctx, s, cases, patience)
	}
	answers := map[*entry]*layout.Reply{}
	var o outcome
	var err error
	for rest := slices.Clone(cases); len(rest) > 0; {
		o, err = a.assembleOnce(ctx, s, rest, patience)
		if err != nil || !a.noteRefusals(&o, rest, answers) {
			for i, e := range rest {
				answers[e] = o.Answers[i]
			}
			break
		}
		rest = slices.DeleteFunc(rest, func(e *entry) bool { return answers[e] != nil })
	}
	o.Answers = make([]*layout.Reply, len(cases))
	for i, e := range cases {
		o.Answers[i] = answers[e]
	}
	return o, err
}

// noteRefusals answers the cases that one run of the tool complains of, and reports whether there are any.
func (a *assembler) noteRefusals(o *outcome, cases []*entry, answers map[*entry]*layout.Reply) bool {
	refused := o.fail != nil && o.fail.Status == layout.Error
	if refused && internalError.MatchString(o.printed) { // this must not pass for the refusal that is allowed here
		o.fail.Status = layout.Crash
		return false
	}
	if refused && len(cases) == 1 && a.formatCannotAlign(cases[0]) {
		answers[cases[0]] = &skip
		return true
	}
	before := len(answers)
	for _, c := range o.complaints() {
		i := sort.Search(len(cases), func(i int) bool { return cases[i].sourceAt > c.at }) - 1
		switch {
		case i < 0 || answers[cases[i]] != nil || a.formatCannotAlign(cases[i]):
		case refused && !c.isWarning:
			answers[cases[i]] = &layout.Reply{Status: layout.Error, Text: "it refuses " + c.line}
		case o.fail == nil && c.isWarning && a.truncates && a.isData(c.line):
			answers[cases[i]] = &skip // the tool has done as its manual says, which is neither the right value nor a refusal
		}
	}
	return len(answers) > before
}

func (a *assembler) isData(line string) bool {
	return slices.ContainsFunc(a.syntax.data[:], func(directive string) bool { return directive != "" && strings.HasPrefix(line, directive) })
}

// A complaint is a message in which a tool names a line of the source.
type complaint struct {
	line      string
	at        int // the offset of the line
	isWarning bool
}

// lineNumber matches the place in a message, as in "case.s:12" and "case.asm [12]".
var lineNumber = regexp.MustCompile(`case\.\w+(?::| \[)(\d+)`)

func (o *outcome) complaints() (all []complaint) {
	var starts []int
	for message := range strings.Lines(o.printed) {
		match := lineNumber.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		if starts == nil {
			starts = lineStarts(o.source)
		}
		if n, _ := strconv.Atoi(match[1]); n > 0 && n < len(starts) {
			line := string(o.source[starts[n-1] : starts[n]-1])
			all = append(all, complaint{line, starts[n-1], strings.Contains(strings.ToLower(message), "warning")})
		}
	}
	return all
}

// lineStarts returns the offset of each line, and then that of the end.
func lineStarts(text []byte) []int {
	starts := []int{0}
	for line := range bytes.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}

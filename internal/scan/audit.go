package scan

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// An audit holds one object to the rules.
type audit struct {
	*worker
	path   string // of the file, which may be an archive
	object *object.Object
	file   report.ScannedFile
	causes map[cause]*report.Finding
	sites  map[site]uint64
	runs   map[string]*int64 // how often each run of NOPs and fillers occurs
}

// A cause is what the places of one finding have in common.
type cause struct {
	rule, detail string
	note         bool
}

// A site is the places of one cause in one function.
type site struct {
	cause
	symbol string
}

// buildNumbers matches what compilers add to a name, and change from build to build.
var buildNumbers = regexp.MustCompile(`(\.(llvm|lto_priv|part|isra|constprop))?\.\d+|17h[0-9a-f]{16}E$`)

func (w *worker) audit(path string, o *object.Object) error {
	a := &audit{
		worker: w, path: path, object: o, file: report.ScannedFile{Name: o.Name, Format: o.Format},
		causes: map[cause]*report.Finding{}, sites: map[site]uint64{}, runs: map[string]*int64{},
	}
	maps := codemap.Find(o)
	for _, m := range maps {
		a.file.Code += int64(len(m.Code))
		a.file.Examined += int64(m.Examined())
		w.facts.instructions += int64(m.Count())
		a.checkPadding(m)
		if err := a.checkEveryInstruction(m); err != nil {
			return err
		}
	}
	a.checkJumpsIntoNops(maps)
	a.file.Styles = w.styles.name(o.Mode, a.runs)
	w.facts.files = append(w.facts.files, a.file)
	for c, finding := range a.causes {
		if c.note {
			w.notes.Add(*finding)
		} else {
			w.findings.Add(*finding)
		}
	}
	return nil
}

func (a *audit) place(m *codemap.Map, at int) report.Place {
	return report.Place{File: a.object.Name, Section: m.Name, Symbol: m.Symbol(at), Address: m.Address + uint64(at)}
}

// add counts one place of a cause. Only the first is put into words.
func (a *audit) add(c cause, m *codemap.Map, at int, witness []byte, format string, args ...any) {
	place := a.place(m, at)
	defer func() {
		site := site{c, buildNumbers.ReplaceAllString(place.Symbol, "")}
		a.sites[site]++
		a.causes[c].Places.AddNamed(report.Hash(place.File+"\x00"+site.symbol, a.sites[site]), place.String)
	}()
	if finding := a.causes[c]; finding != nil {
		finding.Count++
		return
	}
	const longestWitness = 64
	a.causes[c] = &report.Finding{
		ID:   report.ID(c.rule, a.path, m.Mode, fmt.Sprint(c.detail, c.note)),
		Rule: c.rule, Subject: a.path, Mode: m.Mode, Count: 1,
		Bytes:     hex.EncodeToString(witness[:min(len(witness), longestWitness)]),
		Message:   fmt.Sprintf(format, args...),
		Reproduce: a.options.Command + " " + operand(a.path),
		Place:     &place,
		Rank:      fmt.Sprintf("%s %016x", place.File, place.Address),
	}
}

// operand spells a path so that neither the shell nor the parser of flags changes it.
func operand(path string) string {
	if path != "-" && strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellquote.Join(path)
}

// A run is padding items that follow one another.
type run struct {
	at, end int
	entered codemap.Passage // whether execution comes to its first byte
	reached codemap.Passage // and to its end
	pure    bool            // it has only NOPs and fillers
}

// checkPadding visits the padding, hints and marks of a section in order.
func (a *audit) checkPadding(m *codemap.Map) {
	var marks []mark
	current := run{at: -1, end: -1}
	for item := range m.Notable() {
		if found, ok := markEndingWith(m, item); ok {
			marks = append(marks, found)
			continue
		}
		if item.Kind == codemap.Code {
			a.checkHintOrJump(m, item)
			continue
		}
		reached := current.reached
		if item.At != current.end {
			reached = passageInto(m, item)
		}
		if m.IsTarget(item.At) || item.Kind == codemap.Zeros && m.Entered(item) {
			reached = codemap.GoesOn
		}
		switch {
		case item.Kind == codemap.Trap && item.At != current.end && isRealTrap(m, item, reached):
			continue
		case item.Kind == codemap.Zeros && reached != codemap.GoesOn && item.End < len(m.Code) && !m.Covers(item.End):
			// These may as well be the first bytes of the data that follows.
			a.file.Examined -= int64(item.End - item.At)
			a.facts.instructions--
			continue
		case item.At != current.end || m.IsTarget(item.At):
			a.closeRun(m, current)
			current = run{at: item.At, entered: reached, pure: true}
		}
		a.checkItem(m, item, reached)
		a.facts.countForm(item)
		current.end, current.reached = item.End, reached
		if item.Kind == codemap.Trap || item.Kind == codemap.Zeros {
			current.pure, current.reached = false, codemap.Stops
		}
	}
	a.closeRun(m, current)
	a.checkMarks(m, marks)
}

func (a *audit) checkItem(m *codemap.Map, item *codemap.Item, reached codemap.Passage) {
	code, in := m.Bytes(item), &item.Inst
	if item.Kind == codemap.Zeros {
		if fallsIntoZeros(m, item, reached) {
			a.add(cause{rule: rules.ZeroFill.Name}, m, item.At, code, "execution runs into zero fill, which the CPU takes for an ADD")
		}
		return
	}
	a.padding.add(m.Mode, code)
	fault := func(rule rules.Rule, detail, words string) {
		if reached == codemap.Stops {
			a.add(cause{rule.Name, detail, true}, m, item.At, code, "padding that execution does not reach %s", words)
		} else {
			a.add(cause{rule.Name, detail, false}, m, item.At, code, "padding that execution reaches %s", words)
		}
	}
	switch {
	case item.Kind == codemap.Harmful:
		fault(rules.NoEffect, in.Describe(), in.Describe())
	case item.Kind == codemap.Misfit:
		fault(rules.WholeInstructions, "16-bit", "is a filler of 16-bit code, which is longer in this mode and swallows what follows")
	case item.Kind == codemap.Malformed && in.Flaw == model.CutOff:
		fault(rules.WholeInstructions, "cut off", "is a NOP that is cut off")
	case item.Kind == codemap.Malformed:
		fault(rules.ValidEncoding, in.Describe(), in.Describe())
	case a.options.CPU.Lacks(in) && in.Family() != model.LongNop:
		fault(rules.CPUSupport, "prefix", "has a 66 or 67 prefix, which "+a.options.CPU.Name+" does not have")
	case a.options.CPU.Lacks(in):
		fault(rules.CPUSupport, "0f1f", "is a 0F 1F NOP, which "+a.options.CPU.Name+" does not have")
	}
}

func (a *audit) checkHintOrJump(m *codemap.Map, item *codemap.Item) {
	code, in := m.Bytes(item), &item.Inst
	switch {
	case in.Class == oracle.Hint:
		a.padding.add(m.Mode, code)
		if a.options.CPU.Lacks(in) {
			a.add(cause{rule: rules.CPUSupport.Name, detail: in.HintName()}, m, item.At, code,
				"the instruction %s; %s does not have it", in.Describe(), a.options.CPU.Name)
		}
	case in.Effect&oracle.CutsIP != 0 && m.HasWideJumpOverPadding(item.At):
		a.add(cause{rule: rules.JumpTarget.Name}, m, item.At, code, "the jump over padding %s", in.Describe())
	}
}

// closeRun counts a finished run, with the jump that an assembler puts before a long one.
func (a *audit) closeRun(m *codemap.Map, r run) {
	if r.at < 0 {
		return
	}
	if r.pure && r.end-r.at <= longestStyledRun {
		count := a.runs[string(m.Code[r.at:r.end])]
		if count == nil {
			count = new(int64)
			a.runs[string(m.Code[r.at:r.end])] = count
		}
		*count++
	}
	bounds, inside := m.Function(r.at)
	where := inLine
	switch {
	case r.entered != codemap.GoesOn && (r.end == len(m.Code) || inside && r.end >= bounds.End || !inside && r.end == bounds.End || startsFunction(m, r.end)):
		where = betweenFunctions
	case r.entered == codemap.Stops:
		where = afterJump
	case m.IsTarget(r.end):
		where = beforeTarget
	}
	const shortestJumpedOver = 12 // below this, no assembler pads with a jump
	if r.pure && r.entered == codemap.Stops && r.end-r.at >= shortestJumpedOver {
		if jump, ok := m.Holding(r.at - 1); ok && jump.Inst.Flow() == model.Jump && int(jump.Inst.Disp) == r.end-r.at {
			a.facts.countForm(&jump)
			r.at, where = jump.At, jumpedOver
		}
	}
	a.facts.countRun(r.end-r.at, where)
	a.file.Padding += int64(r.end - r.at)
}

// checkJumpsIntoNops looks for the jumps only if some target lies inside a NOP.
func (a *audit) checkJumpsIntoNops(maps []*codemap.Map) {
	insideNop := func(m *codemap.Map, at int) (codemap.Item, bool) {
		item, ok := m.Holding(at)
		return item, ok && item.At != at && (item.Kind == codemap.Nop || item.Kind == codemap.Filler || item.Kind == codemap.Harmful)
	}
	if !slices.ContainsFunc(maps, func(m *codemap.Map) bool {
		for at := range m.Strays() {
			if _, ok := insideNop(m, at); ok {
				return true
			}
		}
		return false
	}) {
		return
	}
	for _, m := range maps {
		for jump := range m.Items() {
			to, known := m.Destination(&jump.Inst, jump.At)
			if !known || !codemap.IsDirect(jump.Inst.Flow()) {
				continue
			}
			address, landing := m.Address+uint64(to), m
			if i, offset, ok := a.object.Locate(address); ok {
				landing, to = maps[i], offset
			}
			if nop, ok := insideNop(landing, to); ok {
				a.add(cause{rule: rules.JumpIntoNop.Name}, m, jump.At, m.Bytes(jump),
					"a jump to %#x lands inside the NOP %x at %#x", address, landing.Bytes(&nop), landing.Address+uint64(nop.At))
			}
		}
	}
}

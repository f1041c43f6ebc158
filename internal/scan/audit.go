package scan

import (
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
	file   report.ScannedFile
	causes map[cause]*tally
	styled map[styleSet]int64 // the bytes of padding that each set of styles writes
}

// A cause is what the places of one finding have in common.
type cause struct {
	rule *rules.Rule
	what string
	note bool
}

// A tally is a finding in the making.
type tally struct {
	report.Finding
	inSymbol map[report.Key]uint64 // how many places each function has, by the hash of its name
}

// buildNumbers matches what compilers add to a name, and change from build to build.
var buildNumbers = regexp.MustCompile(`(\.(llvm|lto_priv|part|isra|constprop))?\.\d+|17h[0-9a-f]{16}E$`)

// audit returns an error only if an oracle broke.
func (w *worker) audit(path string, o *object.Object) error {
	a := &audit{
		worker: w, path: path, file: report.ScannedFile{Name: o.Name, Format: o.Format, Code: o.Unread},
		causes: map[cause]*tally{}, styled: map[styleSet]int64{},
	}
	err := o.EachPart(a.judgePart)
	if w.oracleErr != nil {
		return w.oracleErr
	}
	if err != nil {
		w.failures = append(w.failures, fmt.Sprintf("%s: %v", o.Name, err))
	}
	a.file.Styles = w.styles.name(a.styled)
	w.facts.Files = append(w.facts.Files, a.file)
	for c, t := range a.causes {
		if c.note {
			w.notes.Add(t.Finding)
		} else {
			w.findings.Add(t.Finding)
		}
	}
	return nil
}

func (a *audit) judgePart(part *object.Object) error {
	defer collectOftenIfLarge(part)()
	maps := codemap.Find(part)
	a.judgeSections(part, maps)
	for i := 0; a.options.CrossCheck && a.oracleErr == nil && i < len(maps); i++ {
		a.oracleErr = a.crossCheck(maps[i])
	}
	return a.oracleErr
}

// visit counts an instruction of padding for the oracles, and corrects it if the CPU overrules the model.
func (w *worker) visit(code []byte, inst *model.Inst, times int) {
	if w.oracleErr == nil {
		// With CrossCheck, every instruction is counted later.
		w.oracleErr = w.census.Confirm(!w.options.CrossCheck, func() { w.census.Meet(code, inst, times) })
	}
}

// crossCheck counts every instruction for the oracles. NOPs follow it, so that a
// decoder which wants more bytes gives a wrong length and not a refusal.
func (w *worker) crossCheck(m *codemap.Map) error {
	if w.everything == nil {
		own, err := w.Own()
		if err != nil {
			return err
		}
		w.everything = own.NewCensus()
	}
	nops := []byte(strings.Repeat("\x90", oracle.MaxLength))
	var slot [oracle.MaxLength]byte
	for item := range m.Items() {
		if item.Inst.Length > 0 && item.Kind != codemap.Zeros {
			copy(slot[copy(slot[:], m.Bytes(item)):], nops)
			w.everything.Meet(slot[:], &model.Inst{Mode: m.Mode}, 1)
			if err := w.everything.Trim(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *audit) place(m *codemap.Map, at int) report.Place {
	return report.Place{File: a.file.Name, Section: m.Name, Symbol: m.Symbol(at), Address: m.Address + uint64(at)}
}

// add counts one place of a cause. The first is its witness.
func (a *audit) add(m *codemap.Map, v *rules.Violation) {
	const longestWitness = 64
	// The mode is doubted here, and not for every span, because the question is costly and most files have no fault.
	if !v.Note && !slices.Contains(a.options.Rules.FailOn, v.Rule.Name) && m.MayBeInAnotherMode(v.Offset) {
		v.Note = true
		v.Message += ", unless this code runs in another mode"
	}
	c, place := cause{v.Rule, v.Cause, v.Note}, a.place(m, v.Offset)
	t := a.causes[c]
	if t == nil {
		witness := m.Code[v.Offset:min(v.End, v.Offset+longestWitness)]
		t = &tally{report.NewFinding(v.Rule, a.path, m.Mode, fmt.Sprint(v.Cause, v.Note), witness, v.Message), map[report.Key]uint64{}}
		t.Count = 0
		t.Place = new(place)
		t.Rank = fmt.Sprintf("%s %016x", place.File, place.Address)
		t.Reproduce = a.options.Command + " " + operand(a.path)
		a.causes[c] = t
	}
	symbol := buildNumbers.ReplaceAllString(place.Symbol, "")
	key := report.Hash(symbol)
	t.inSymbol[key]++
	t.Count++
	t.AddPlace(place, symbol, t.inSymbol[key])
}

// requireExamined holds a file to MinExamined. The members of an archive count together.
func (w *worker) requireExamined(path string, objects []report.ScannedFile) {
	total := report.Total(objects)
	if 100*float64(total.Examined) >= w.options.MinExamined*float64(total.Code) {
		return
	}
	message := fmt.Sprintf("%s of its code is examined, and at least %g%% must be", total.ExaminedShare(), w.options.MinExamined)
	f := report.NewFinding(rules.MinExamined, path, 0, "", nil, message)
	f.Place = &report.Place{File: objects[0].Name}
	f.Reproduce = w.options.Command + " " + operand(path)
	w.findings.Add(f)
}

// operand spells a path so that neither the shell nor the parser of flags changes it.
func operand(path string) string {
	if path != "-" && strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellquote.Join(path)
}

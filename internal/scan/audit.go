package scan

import (
	"fmt"
	"regexp"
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
	maps   []*codemap.Map
	file   report.ScannedFile
	causes map[cause]*report.Finding
	sites  map[site]uint64
	styled map[styleSet]int64 // the bytes of padding that each set of styles writes
}

// A cause is what the places of one finding have in common.
type cause struct {
	rule *rules.Rule
	what string
	note bool
}

// A site is the places of one cause in one function.
type site struct {
	cause
	symbol string
}

// buildNumbers matches what compilers add to a name, and change from build to build.
var buildNumbers = regexp.MustCompile(`(\.(llvm|lto_priv|part|isra|constprop))?\.\d+|17h[0-9a-f]{16}E$`)

func (w *worker) audit(path string, o *object.Object) error {
	var a *audit
	maps, before := codemap.Find(o), w.facts
	// With CrossCheck, every instruction is counted below.
	err := w.census.Confirm(!w.options.CrossCheck, func() {
		w.facts = before
		a = &audit{
			worker: w, path: path, object: o, maps: maps, file: report.ScannedFile{Name: o.Name, Format: o.Format, Code: o.Unread},
			causes: map[cause]*report.Finding{}, sites: map[site]uint64{}, styled: map[styleSet]int64{},
		}
		a.judgeSections()
	})
	a.file.Styles = w.styles.name(a.styled)
	w.facts.Files = append(w.facts.Files, a.file)
	for c, finding := range a.causes {
		if c.note {
			w.notes.Add(*finding)
		} else {
			w.findings.Add(*finding)
		}
	}
	for i := 0; w.options.CrossCheck && err == nil && i < len(maps); i++ {
		err = w.crossCheck(maps[i])
	}
	return err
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
	return report.Place{File: a.object.Name, Section: m.Name, Symbol: m.Symbol(at), Address: m.Address + uint64(at)}
}

// add counts one place of a cause. The first is its witness.
func (a *audit) add(m *codemap.Map, v *rules.Violation) {
	const longestWitness = 64
	c, place := cause{v.Rule, v.Cause, v.Note}, a.place(m, v.Offset)
	f := a.causes[c]
	if f == nil {
		f = new(report.NewFinding(v.Rule, a.path, m.Mode, fmt.Sprint(v.Cause, v.Note), m.Code[v.Offset:min(v.End, v.Offset+longestWitness)], v.Message))
		f.Count, f.Place, f.Rank = 0, &place, fmt.Sprintf("%s %016x", place.File, place.Address)
		f.Reproduce, a.causes[c] = a.options.Command+" "+operand(a.path), f
	}
	site := site{c, buildNumbers.ReplaceAllString(place.Symbol, "")}
	a.sites[site]++
	f.Count++
	f.AddPlace(place, site.symbol, a.sites[site])
}

// requireExamined holds a file to MinExamined. The members of an archive count together.
func (w *worker) requireExamined(path string, objects []report.ScannedFile) {
	total := report.Total(objects)
	if 100*float64(total.Examined) >= w.options.MinExamined*float64(total.Code) {
		return
	}
	message := fmt.Sprintf("%s of its code is examined, and at least %g%% must be", total.ExaminedShare(), w.options.MinExamined)
	f := report.NewFinding(rules.MinExamined, path, 0, "", nil, message)
	f.Place, f.Reproduce = &report.Place{File: objects[0].Name}, w.options.Command+" "+operand(path)
	w.findings.Add(f)
}

// operand spells a path so that neither the shell nor the parser of flags changes it.
func operand(path string) string {
	if path != "-" && strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellquote.Join(path)
}

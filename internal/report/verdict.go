package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Scope is what one target of the command line was to be checked for.
type Scope struct {
	Target   string        `json:"target"`
	Subjects []string      `json:"subjects"` // its styles, variants or assemblers
	Modes    []oracle.Mode `json:"modes"`
	Linker   bool          `json:"linker,omitempty"` // only layouts concern it, and not each kind of item

	// What the user named must be judged, on at least one of the subjects.
	ModesNamed bool     `json:"modes_named,omitempty"`
	Ops        []string `json:"ops,omitempty"`
	Contexts   []string `json:"contexts,omitempty"`
	Requests   []string `json:"requests,omitempty"`

	// Diagnosis, if set, gives lines to add to the error that nothing was judged.
	Diagnosis func() string `json:"-"`
}

// checked reports whether the replies say anything of the operation.
func (c *Coverage) checked() bool {
	if c.Record == nil {
		return c.Judged() > 0
	}
	return c.Record.Telling > 0 || len(c.Record.Contexts) > 0 && c.Skipped+c.Dropped == 0
}

// some reports whether any row of the named subjects passes a test.
func (r *Report) some(subjects []string, test func(oracle.Mode, *Coverage) bool) bool {
	for s, c := range r.rows() {
		if slices.Contains(subjects, s.Name) && test(s.Mode, c) {
			return true
		}
	}
	return false
}

// checks reports whether an operation was checked in a mode. The zero of either is any.
func (r *Report) checks(subjects []string, op string, mode oracle.Mode) bool {
	return r.some(subjects, func(m oracle.Mode, c *Coverage) bool {
		return cmp.Or(op, c.Op) == c.Op && cmp.Or(mode, m) == m && c.checked()
	})
}

// Checks reports whether a subject was checked for an operation in a mode.
func (r *Report) Checks(subject string, op layout.Op, mode oracle.Mode) bool {
	return r.checks([]string{subject}, op.String(), mode)
}

// NarrowScopes is for a job in which any one of a scope's operations will do. It keeps those that were checked.
func (r *Report) NarrowScopes() {
	for i, scope := range r.Scopes {
		r.Scopes[i].Ops = slices.DeleteFunc(slices.Clone(scope.Ops), func(op string) bool { return !r.checks(scope.Subjects, op, 0) })
	}
}

// Unchecked lists, for each target, the modes and operations that it was to be checked for and was not.
// The kinds of item that it skipped are a second list.
func (r *Report) Unchecked() (gaps [][]string) {
	for _, scope := range r.Scopes {
		var modes, ops []string
		var judged []oracle.Mode
		for _, mode := range scope.Modes {
			if r.checks(scope.Subjects, "", mode) {
				judged = append(judged, mode)
			} else {
				modes = append(modes, fmt.Sprintf("%d-bit mode", mode))
			}
		}
		decodes := r.checks(scope.Subjects, Decode, 0)
		encodes := r.some(scope.Subjects, func(_ oracle.Mode, c *Coverage) bool { return c.Op != Decode && c.checked() })
		for op, name := range layout.OpNames {
			possible := slices.DeleteFunc(slices.Clone(judged), func(mode oracle.Mode) bool { return !layout.Op(op).ExistsIn(mode) })
			missed := slices.DeleteFunc(slices.Clone(possible), func(mode oracle.Mode) bool { return r.checks(scope.Subjects, name, mode) })
			switch {
			case len(missed) == 0, scope.Linker, scope.Ops != nil && !slices.Contains(scope.Ops, name):
			case name == Decode && !decodes, name != Decode && !encodes: // no concern of this kind of subject
			case len(missed) == len(possible):
				ops = append(ops, name)
			default:
				ops = append(ops, name+" in "+ModeNames(missed)+" mode")
			}
		}
		lists := [][]string{append(modes, ops...)}
		if items := r.uncheckedItems(scope.Subjects); items != nil && !scope.Linker {
			items[0] = "layouts with " + items[0]
			lists = append(lists, items)
		}
		for _, list := range lists {
			if len(list) == 0 || scope.Requests != nil {
				continue
			}
			if len(r.Scopes) > 1 {
				list[len(list)-1] += " of " + scope.Target
			}
			gaps = append(gaps, list)
		}
	}
	return gaps
}

// uncheckedItems lists the kinds of item that were in no judged layout, if any layout was judged.
func (r *Report) uncheckedItems(subjects []string) (names []string) {
	for _, kind := range layout.Kinds {
		if r.checks(subjects, layout.Layout.String(), 0) && !r.some(subjects, func(_ oracle.Mode, c *Coverage) bool {
			return slices.ContainsFunc(c.Items, func(item Coverage) bool { return item.Op == kind.String() && item.checked() })
		}) {
			names = append(names, kind.String())
		}
	}
	return names
}

// Dropped counts the requests that were not asked, after too many crashes, hangs or errors.
func (r *Report) Dropped() (n int64) {
	for _, c := range r.rows() {
		n += c.Dropped
	}
	return n
}

// Unexplained counts the requests that were dropped neither for the cause of a finding nor for their size.
func (r *Report) Unexplained() (n int64) {
	for _, c := range r.rows() {
		n += c.Unexplained
	}
	return n
}

// unjudged lists what the user named and no subject of the scope was judged on.
func (r *Report) unjudged(scope *Scope) (names []string) {
	for _, op := range scope.Ops {
		if scope.Requests == nil && !r.checks(scope.Subjects, op, 0) {
			names = append(names, "the operation "+op)
		}
	}
	for _, mode := range scope.Modes {
		if scope.ModesNamed && scope.Requests == nil && !r.checks(scope.Subjects, "", mode) {
			names = append(names, fmt.Sprintf("%d-bit mode", mode))
		}
	}
	for _, context := range scope.Contexts {
		if !r.some(scope.Subjects, func(_ oracle.Mode, c *Coverage) bool { return slices.Contains(c.record().Contexts, context) }) {
			names = append(names, "the context "+context)
		}
	}
	for _, text := range scope.Requests {
		request, _ := layout.ParseRequest(text)
		if !r.some(scope.Subjects, func(mode oracle.Mode, c *Coverage) bool {
			return mode == request.Mode && c.Op == request.Op.String() && c.record().judgedInAnyContext(request)
		}) {
			names = append(names, fmt.Sprintf("the request %q", text))
		}
	}
	return names
}

// judgedInAnyContext reports whether a request passed or failed.
func (r *Record) judgedInAnyContext(request layout.Request) bool {
	judged := append(r.allFailing(), r.Passing...).lookup()
	for context := range layout.ContextNames {
		request.Context = layout.Context(context)
		name := string(appendName(nil, &request))
		if judged(name) || r.judged(name) {
			return true
		}
	}
	return false
}

// refuseGaps adds an error for each subject that showed nothing, and for what was named and not judged.
func (r *Report) refuseGaps() {
	for _, s := range r.Subjects {
		name := []string{s.Name}
		if r.checks(name, "", 0) {
			continue
		}
		message := s.Name + ": it replied skip to every request, so nothing was checked"
		if r.some(name, func(_ oracle.Mode, c *Coverage) bool { return len(c.record().Contexts) > 0 }) {
			message = s.Name + ": it replied skip to every request that needs padding, so nothing was checked"
		}
		if !r.some(name, func(_ oracle.Mode, c *Coverage) bool { return c.Op != Decode }) {
			message = s.Name + ": nothing was checked, since each request was skipped or cannot be judged: " +
				"any answer is right for an opcode that does not exist, and invalid counts as skip outside the padding family"
		}
		if r.some(name, func(_ oracle.Mode, c *Coverage) bool { return c.Dropped > 0 }) {
			message = s.Name + ": it gave no reply in time, so nothing was checked; a longer --timeout or --time may help"
		}
		for _, scope := range r.Scopes {
			if scope.Diagnosis != nil && slices.Contains(scope.Subjects, s.Name) {
				message += scope.Diagnosis()
			}
		}
		r.Errors = union(r.Errors, message)
	}
	if len(r.Errors) > 0 {
		return
	}
	for i, scope := range r.Scopes {
		if names := r.unjudged(&r.Scopes[i]); names != nil {
			why := "it skips or lacks what was named"
			if r.Dropped() > 0 {
				why = "it is too slow for what was named, fails on requests like it, or lacks it"
			}
			r.Errors = append(r.Errors, fmt.Sprintf("%s: %s, so nothing was judged of %s", scope.Target, why, strings.Join(names, ", ")))
		} else if r.Cases > 0 && !r.checks(scope.Subjects, "", 0) {
			r.Errors = append(r.Errors, scope.Target+": it takes none of the requests, so nothing was checked")
		}
	}
}

// ModeNames spells some modes, as in "32 and 64-bit".
func ModeNames(modes []oracle.Mode) string {
	var names []string
	for _, mode := range slices.Compact(slices.Sorted(slices.Values(modes))) {
		names = append(names, strconv.Itoa(int(mode)))
	}
	return strings.Join(names, " and ") + "-bit"
}

// ExitCode is 0 if there is nothing new, 1 if a finding fails the run, and 2
// if the job could not be done. A run that was interrupted, or dropped requests for no known cause, is never 0.
func (r *Report) ExitCode() int {
	switch {
	case len(r.Errors) > 0, r.JudgedNothing():
		return 2
	case r.Failing() > 0:
		return 1
	case r.Partial, r.Unexplained() > 0:
		return 2
	}
	return 0
}

// JudgedNothing reports whether the run had no case. One of several shards
// may own none; if all do, their merged report has judged nothing.
func (r *Report) JudgedNothing() bool { return r.Cases == 0 && !r.isPart() }

// Failing counts the findings that fail the run.
func (r *Report) Failing() int { return r.CountFindings((*Finding).Fails) }

// CountFindings counts those that pass a test.
func (r *Report) CountFindings(test func(*Finding) bool) (n int) {
	for i := range r.Findings {
		if test(&r.Findings[i]) {
			n++
		}
	}
	return n
}

func (r *Report) isWhole() bool { return !r.isPart() && !r.Partial && len(r.Errors) == 0 }

func (r *Report) isPart() bool { return r.Shard != nil && r.Shard.Count > 1 }

// CheckedNothing reports whether the run shows nothing of any subject.
func (r *Report) CheckedNothing() bool {
	for _, c := range r.rows() {
		if c.checked() {
			return false
		}
	}
	return r.Cases == 0 || len(r.Subjects) > 0
}

// Conclude adds an error for what a whole run should have judged and did not. A shard is only judged once merged.
func (r *Report) Conclude() {
	if !r.isWhole() {
		return
	}
	for i, scope := range r.Scopes { // not every style has every mode
		r.Scopes[i].Subjects = slices.DeleteFunc(scope.Subjects, func(name string) bool {
			return !slices.ContainsFunc(r.Subjects, func(s Subject) bool { return s.Name == name })
		})
	}
	r.refuseGaps()
	if r.BoundaryDisagreements != nil && r.Cases > 0 && !slices.ContainsFunc(r.Oracles, func(o Oracle) bool { return o.Judged > 0 }) {
		r.Errors = append(r.Errors, "the oracles abstained, so no case had two answers to compare, and nothing was judged")
	}
	r.trimRecords()
}

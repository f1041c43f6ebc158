package run

import (
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// A Target is a subject and how to judge it. Only Subject is required.
type Target struct {
	subject.Subject
	Rules rules.Options

	// Group is its name on the command line, which the styles of the reference and the variants of an assembler share.
	Group string
	// Command checks this target, as in "diffrun check gas --flags=-O2". A finding adds its request.
	Command string
	// Rerun repeats the whole run, for a fault that one request alone does not show.
	Rerun string

	// Wants, if set, narrows the requests, as --ops and --contexts do.
	Wants func(layout.Request) bool

	// Depth is how many layouts DefaultPlan asks.
	Depth gen.Depth

	// OnRight, if set, is given each padding that passes the rules.
	OnRight func(layout.Request, []byte)

	Styles   []*rules.Style // to recognise
	OwnStyle *rules.Style   // of the reference, which must give the bytes that the corpus has for it
	Decodes  bool           // it may be a decoder too

	// ValidOnly says that as a decoder it promises nothing on what faults.
	ValidOnly bool

	Shrink bool // look for a smaller request than those that were asked

	feedback
}

// Asks reports whether the request is one for this target.
func (t *Target) Asks(r layout.Request) bool {
	return (t.Wants == nil || t.Wants(r) || t.onlyForIsNop(r)) && subject.Takes(t.Subject, r)
}

// MayDecode reports whether the target is to be asked to decode.
func (t *Target) MayDecode() bool { return t.Decodes && t.Asks(layout.Request{Op: layout.Decode}) }

// onlyForIsNop reports whether an unwanted request is needed to learn which NOPs
// the target emits. Without them, an IsNop that is always false would pass.
func (t *Target) onlyForIsNop(r layout.Request) bool {
	const longestProbe = 32
	isNop := layout.Request{Op: layout.IsNop, Mode: r.Mode, Context: r.Context, Code: "\x90"}
	return r.Op == layout.Nop && r.Length <= longestProbe && t.Wants != nil && !t.Wants(r) && t.Asks(isNop)
}

// Scopes gives each group of targets a copy of what is wanted of them.
func Scopes(targets []Target, wanted report.Scope) (scopes []report.Scope) {
	for i, t := range targets {
		if i == 0 || t.Group != targets[i-1].Group {
			wanted.Target = t.Group
			wanted.Linker = t.IsLinker()
			scopes = append(scopes, wanted)
		}
		scope := &scopes[len(scopes)-1]
		scope.Subjects = append(scope.Subjects, t.Name())
		if s, ok := t.Subject.(subject.Diagnosable); ok {
			scope.Diagnosis = s.Diagnosis
		}
	}
	return scopes
}

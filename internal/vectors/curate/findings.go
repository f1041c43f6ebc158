package curate

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
)

// longestReply is the most wrong padding that a vector records. Past it, the request alone is kept.
const longestReply = 4096

// errNoVector is the cause when a sound finding has nothing to replay.
var errNoVector = errors.New("it makes no vector")

// draftFinding drafts the regression vector of one of a report's findings.
func draftFinding(r *report.Report, f *report.Finding) (corpus.Vector, error) {
	var code corpus.Hex
	if err := code.UnmarshalText([]byte(f.Bytes)); err != nil {
		return corpus.Vector{}, err
	}
	culprit := &corpus.Culprit{Name: cmp.Or(f.Subject, "unknown"), Version: versionOf(r, f.Subject)}
	why := cmp.Or(f.Message, "a finding under "+f.Rule)
	var v corpus.Vector
	switch {
	case f.Place != nil:
		return v, fmt.Errorf("%w: it is about a place in a binary", errNoVector)
	case f.Rule == rules.CorpusVector.Name:
		return v, fmt.Errorf("%w: it is about a vector", errNoVector)
	case f.Request != "" && !f.IsOnDecoding():
		request, err := layout.ParseRequestIn(f.Request, f.Context)
		if err != nil {
			return v, fmt.Errorf(`"request": %w`, err)
		}
		v = withReply(Request(request, why), request, code, f)
		if f.Demo != nil {
			culprit.File, culprit.Source, culprit.Command = f.Demo.File, f.Demo.Source, f.Demo.Command
		}
		v.Culprit = culprit
	case len(code) == 0 || len(code) > corpus.MaxEncoding:
		return v, fmt.Errorf("%w: it has neither a request nor one instruction", errNoVector)
	default:
		v = draftEncoding(f.Mode, code, why)
		if panel.BlamesDecoder(f.Rule) {
			v.Kind, v.Culprit = corpus.Divergence, culprit
			if f.KnownAs != "baseline" {
				culprit.KnownAs = f.KnownAs
			}
		}
	}
	v.Regression = true
	return v, nil
}

// withReply makes a fault of a request, if the reply alone breaks the finding's rule. A crash has no such reply.
func withReply(v corpus.Vector, request layout.Request, code []byte, f *report.Finding) corpus.Vector {
	fault := v
	fault.Kind, fault.Result, fault.Rule = corpus.Fault, corpus.Invalid, f.Rule
	if fault.Bytes = code; request.Op == layout.IsNop {
		fault.Bytes, fault.Answer = nil, "yes"
	}
	if f.Rule == rules.CPUSupport.Name {
		words, _ := shellquote.Split(f.Reproduce)
		for _, word := range words {
			if name, ok := strings.CutPrefix(word, "--cpu="); ok {
				fault.CPU = strings.ToLower(name)
			}
		}
	}
	if violation := replay.Judge(&fault, nil); violation == nil || violation.Rule.Name != f.Rule || len(code) > longestReply {
		return v
	}
	return fault
}

func versionOf(r *report.Report, name string) string {
	for _, s := range r.Subjects {
		if s.Name == name {
			return s.Version
		}
	}
	var versions []string
	for _, o := range r.Oracles {
		if o.Name == name {
			versions = append(versions, o.Version)
		}
	}
	if len(versions) != 1 {
		return "" // of two builds, the message says which
	}
	return versions[0]
}

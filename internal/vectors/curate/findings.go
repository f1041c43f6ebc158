package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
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
			if f.KnownAs != report.Baseline {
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
	fault.Bytes = code
	if request.Op == layout.IsNop {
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

// patience is how long the reference may take over one request before it has hung.
const patience = 5 * time.Second

// takeCrasher runs a file of Go's fuzzer again, and keeps the least case of each fault that it shows.
func (in *Intake) takeCrasher(ctx context.Context, name string, data []byte) error {
	target, c, err := fuzzcase.Read(name, data)
	if err != nil {
		return err
	}
	if target != fuzzcase.RequestTarget { // that one tests the user's encoder, which is not here
		r, err := in.rerun(ctx, target, c)
		if err != nil {
			return err
		}
		r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return !f.Fails() })
		if len(r.Findings) > 0 {
			return in.takeReport(name, r)
		}
	}
	in.Notes = append(in.Notes, name+": neither the reference nor an oracle fails on it here, so it is not shrunk")
	why := "a crasher of " + target
	keep := func(v corpus.Vector) {
		v.Regression = true
		in.Drafts = append(in.Drafts, v)
	}
	for _, request := range c.Requests {
		keep(Request(request, why))
	}
	for _, code := range c.Encodings {
		keep(draftEncoding(c.Mode, code, why))
	}
	return nil
}

func (in *Intake) rerun(ctx context.Context, target string, c fuzzcase.Case) (*report.Report, error) {
	encoderUnderTest := reference.New(cmp.Or(c.Style, encoder.DefaultStyle(encoder.Mode(c.Mode))))
	encoderUnderTest.Timeout = patience
	requests, batch := slices.Clone(c.Requests), oracle.Batch{Mode: c.Mode}
	for _, code := range c.Encodings {
		requests = append(requests, layout.Request{Op: layout.IsNop, Mode: c.Mode, Code: string(code)})
		batch.Inputs = append(batch.Inputs, oracle.NewInput(code))
	}
	p, err := in.NewPanel()
	if err != nil {
		return nil, err
	}
	r, err := run.On(p).Check(ctx, []run.Target{{Subject: encoderUnderTest, Rules: rules.Options{ExactIsNop: true}, Shrink: true}}, run.ListPlan(requests, nil))
	if err != nil {
		return nil, err
	} else if len(r.Errors) > 0 {
		return nil, errors.New(strings.Join(r.Errors, "; "))
	} else if target != fuzzcase.DecodersTarget && target != fuzzcase.ProgramTarget || len(batch.Inputs) == 0 {
		return r, nil
	}
	p, err = in.NewPanel()
	if err != nil {
		return nil, err
	}
	if _, err := p.Tally(batch, nil); err != nil {
		return nil, err
	}
	decoded := &report.Report{}
	err = p.Report(decoded, panel.OnTrial)
	r.Join(decoded)
	return r, err
}

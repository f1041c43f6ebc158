package curate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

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
		if r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return !f.Fails() }); len(r.Findings) > 0 {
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
	style := c.Style
	if style == "" {
		style = encoder.DefaultStyle(encoder.Mode(c.Mode))
	}
	encoderUnderTest := reference.New(style)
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
	if p, err = in.NewPanel(); err != nil {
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

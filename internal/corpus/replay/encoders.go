package replay

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/cases"
	"github.com/nopdiff/nopdiff/internal/check"
	"github.com/nopdiff/nopdiff/internal/compare"
	"github.com/nopdiff/nopdiff/internal/protocol"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// Encoders asks the targets each request of the vectors once, and judges the
// replies as check does. Where a target must give the bytes of a style, the
// vectors of that style come before the reference.
func (run *Run) Encoders(ctx context.Context, targets []check.Target, panel *compare.Panel, jobs int) (*report.Report, error) {
	var requests []subject.Request
	askers := map[subject.Request]*corpus.Vector{}
	styles := map[styled]*corpus.Vector{}
	for i := range run.Vectors {
		v := &run.Vectors[i]
		request := Request(v)
		if v.Kind == corpus.Style {
			styles[styled{v.Style, request}] = v
		}
		if have := askers[request]; have == nil {
			askers[request], requests = v, append(requests, request)
		} else if v.Regression && !have.Regression {
			askers[request] = v
		}
	}
	targets = slices.Clone(targets)
	for i := range targets {
		if style := targets[i].Expect; style != nil {
			targets[i].Expect = &subject.Func{Label: style.Label, Answer: func(request subject.Request) subject.Reply {
				if v := styles[styled{style.Label, request}]; v != nil {
					return subject.Reply{Code: v.Bytes}
				}
				return style.Answer(request)
			}}
		}
	}
	plan := func(t *check.Target) iter.Seq[[]subject.Request] {
		asked := slices.DeleteFunc(slices.Clone(requests), func(r subject.Request) bool { return !t.Asks(r) || !t.ExactIsNop && isCutShort(r) })
		return check.ListPlan(asked, run.Shard)(t)
	}
	r, err := check.Run(ctx, targets, plan, panel, jobs)
	if err != nil {
		return nil, err
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		at := slices.IndexFunc(targets, func(t check.Target) bool { return t.Name() == f.Subject })
		request, err := protocol.ParseRequest(f.Request)
		if at < 0 || err != nil {
			continue // on an oracle
		}
		request.Context = subject.Context(max(slices.Index(subject.ContextNames, f.Context), 0))
		v := askers[request]
		if t := &targets[at]; f.Rule == rules.ExpectedStyle.Name && styles[styled{t.Expect.Label, request}] != nil {
			v = styles[styled{t.Expect.Label, request}]
			f.Reproduce = run.command(strings.TrimPrefix(t.Command, "diffrun check"), v) // check knows only the reference's bytes
		}
		if v != nil {
			f.Message += " (vector " + v.Name + ")"
		}
	}
	return r, nil
}

type styled struct {
	style   string
	request subject.Request
}

// isCutShort reports whether a request breaks the protocol's promise that an instruction is whole.
func isCutShort(r subject.Request) bool {
	return r.Op == subject.IsNop && len(cases.Complete([]byte(r.Code), r.Mode)) > len(r.Code)
}

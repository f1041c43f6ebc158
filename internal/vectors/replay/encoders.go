package replay

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/check"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// Encoders asks the targets each request of the vectors once, and judges the
// replies as check does. Where a target must give the bytes of a style, the
// vectors of that style come before the reference.
func (run *Run) Encoders(ctx context.Context, targets []check.Target, panel *panel.Panel, jobs int) (*report.Report, error) {
	var requests []layout.Request
	askers := map[layout.Request]*corpus.Vector{}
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
			targets[i].Expect = &subject.Func{Label: style.Label, Answer: func(request layout.Request) layout.Reply {
				if v := styles[styled{style.Label, request}]; v != nil {
					return layout.Reply{Code: v.Bytes}
				}
				return style.Answer(request)
			}}
		}
	}
	plan := func(t *check.Target) iter.Seq[[]layout.Request] {
		asked := slices.DeleteFunc(slices.Clone(requests), func(r layout.Request) bool { return !t.Asks(r) || !t.ExactIsNop && isCutShort(r) })
		return check.ListPlan(asked, run.Shard)(t)
	}
	r, err := check.Run(ctx, targets, plan, panel, jobs)
	if err != nil {
		return nil, err
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		at := slices.IndexFunc(targets, func(t check.Target) bool { return t.Name() == f.Subject })
		request, err := layout.ParseRequest(f.Request)
		if at < 0 || err != nil {
			continue // on an oracle
		}
		request.Context = layout.Context(max(slices.Index(layout.ContextNames, f.Context), 0))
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
	request layout.Request
}

// isCutShort reports whether a request breaks the protocol's promise that an instruction is whole.
func isCutShort(r layout.Request) bool {
	return r.Op == layout.IsNop && len(gen.Complete([]byte(r.Code), r.Mode)) > len(r.Code)
}

package replay

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Replay is one run of some vectors.
type Replay struct {
	Engine  *run.Engine
	Vectors []corpus.Vector
	Shard   *report.Shard

	// Flags ends each command that repeats a finding, as in " --corpus DIR".
	Flags string
}

// Ours holds the model, the CPU, the rules and the styles of the reference to
// each vector, and the decoders to the truth on each instruction.
func (rp *Replay) Ours(ctx context.Context, references []run.Target, stance panel.Stance) (*report.Report, error) {
	r, err := rp.Engine.Run(ctx, stance, func(ctx context.Context, w *run.Worker) error {
		for range w.Take(ctx, 1) {
			return rp.judgeAll(w.Shared, &w.Report)
		}
		return nil
	}, (*panel.Panel).ReportStale)
	if err != nil {
		return nil, err
	}
	alone := *rp
	alone.Engine = &run.Engine{Jobs: rp.Engine.Jobs, NewPanel: run.On(panel.New(nil, nil)).NewPanel} // the oracles have just seen these instructions
	verdicts, err := alone.Encoders(ctx, references)
	if err != nil {
		return nil, err
	}
	verdicts.Cases, verdicts.Subjects = 0, nil // a case is a vector, however many styles it is put to
	r.Join(verdicts)
	return r, nil
}

func (rp *Replay) judgeAll(p *panel.Panel, r *report.Report) error {
	census := p.NewCensus()
	meet := func(code []byte, inst *model.Inst, times int) { census.Meet(code, inst, times) }
	var findings report.Findings
	err := census.Confirm(true, func() {
		r.Cases, findings = 0, report.Findings{}
		for i := range rp.Vectors {
			v := &rp.Vectors[i]
			if !rp.Shard.Owns(int64(i)) {
				continue
			}
			var m *mismatch
			r.Cases++
			if v.Kind.IsEncoding() {
				inst := model.Decode(v.Bytes, v.Mode)
				m = checkEncoding(v, census.Meet(v.Bytes, &inst, 1).Inst.Result)
			} else {
				m = checkRequest(v, Judge(v, meet))
			}
			if m != nil {
				findings.Add(rp.finding(v, m, p))
			}
		}
	})
	r.Findings = findings.List()
	if err != nil {
		return err
	}
	return census.Tally()
}

func (rp *Replay) finding(v *corpus.Vector, m *mismatch, p *panel.Panel) report.Finding {
	f := report.NewFinding(rules.CorpusVector, m.judge, v.Mode, m.field, v.Bytes,
		fmt.Sprintf("vector %s records %s, but by the %s it is %s", v.Name, m.want, m.judge, m.got))
	f.Request, f.Context, f.Rank, f.Reproduce = v.Request, v.Context, fmt.Sprintf("%08x %s", len(v.Bytes), v.Name), rp.command("", v)
	if v.Kind.IsEncoding() {
		var err error
		f.Answers, err = p.Answers(v.Mode, v.Bytes)
		if err != nil {
			f.Output = err.Error()
		}
	}
	return f
}

func (rp *Replay) command(target string, v *corpus.Vector) string {
	return fmt.Sprintf("diffrun corpus replay%s --name %s --mode %d%s", target, v.Name, v.Mode, rp.Flags)
}

// Encoders asks the targets each request of the vectors once, and judges the
// replies as check does. Where a target must give the bytes of a style, the
// vectors of that style come before the reference.
func (rp *Replay) Encoders(ctx context.Context, targets []run.Target) (*report.Report, error) {
	var requests []layout.Request
	askers := map[layout.Key]*corpus.Vector{}
	styles := map[styled]*corpus.Vector{}
	for i := range rp.Vectors {
		v := &rp.Vectors[i]
		request := Request(v)
		if v.Kind == corpus.Style {
			styles[styled{v.Style, request.Key()}] = v
		}
		if have := askers[request.Key()]; have == nil {
			askers[request.Key()], requests = v, append(requests, request)
		} else if v.Regression && !have.Regression {
			askers[request.Key()] = v
		}
	}
	targets = slices.Clone(targets)
	for i := range targets {
		if style := cmp.Or(targets[i].Rules.Expect, targets[i].OwnStyle); style != nil {
			targets[i].Rules.Expect = &rules.Style{Name: style.Name, Answer: func(request layout.Request) layout.Reply {
				if v := styles[styled{style.Name, request.Key()}]; v != nil {
					return layout.Reply{Code: v.Bytes}
				}
				return style.Answer(request)
			}}
		}
	}
	plan := func(t *run.Target) iter.Seq[[]layout.Request] {
		asked := slices.DeleteFunc(slices.Clone(requests), func(r layout.Request) bool { return !t.Asks(r) || !t.Rules.ExactIsNop && isCutShort(r) })
		return run.ListPlan(asked, rp.Shard)(t)
	}
	r, err := rp.Engine.Check(ctx, targets, plan)
	if err != nil {
		return nil, err
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		at := slices.IndexFunc(targets, func(t run.Target) bool { return t.Name() == f.Subject })
		request, err := layout.ParseRequestIn(f.Request, f.Context)
		if at < 0 || err != nil {
			continue // on an oracle
		}
		v := askers[request.Key()]
		if t := &targets[at]; f.Rule == rules.ExpectedStyle.Name && styles[styled{t.Rules.Expect.Name, request.Key()}] != nil {
			v = styles[styled{t.Rules.Expect.Name, request.Key()}]
			f.Reproduce = rp.command(strings.TrimPrefix(t.Command, "diffrun check"), v) // check knows only the reference's bytes
		}
		if v != nil {
			f.Message += " (vector " + v.Name + ")"
		}
	}
	return r, nil
}

type styled struct {
	style   string
	request layout.Key
}

// isCutShort reports whether a request breaks the protocol's promise that an instruction is whole.
func isCutShort(r layout.Request) bool {
	return r.Op == layout.IsNop && len(gen.Complete([]byte(r.Code), r.Mode)) > len(r.Code)
}

// Theirs is Encoders, and the verdict on those targets that decode the encodings among the vectors.
func (rp *Replay) Theirs(ctx context.Context, targets []run.Target) (*report.Report, error) {
	r, err := rp.Encoders(ctx, targets)
	if err != nil {
		return nil, err
	}
	var requests []layout.Request
	names := map[string]string{}
	for _, v := range rp.Vectors {
		request := layout.NewDecode(v.Mode, v.Bytes)
		if text := string(layout.AppendRequest(nil, request)); v.Kind.IsEncoding() && names[text] == "" {
			requests, names[text] = append(requests, request), v.Name
		}
	}
	err = rp.Engine.Decode(ctx, r, targets, run.ListDecodings(requests, rp.Shard))
	for i, f := range r.Findings {
		if name := names[f.Request]; name != "" {
			r.Findings[i].Message += " (vector " + name + ")"
		}
	}
	return r, err
}

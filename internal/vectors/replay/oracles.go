package replay

import (
	"context"
	"fmt"

	"github.com/nopdiff/nopdiff/corpus"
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
			if r.Cases++; v.Kind.IsEncoding() {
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
	if r.Findings = findings.List(); err != nil {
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
		if f.Answers, err = p.Answers(v.Mode, v.Bytes); err != nil {
			f.Output = err.Error()
		}
	}
	return f
}

func (rp *Replay) command(target string, v *corpus.Vector) string {
	return fmt.Sprintf("diffrun corpus replay%s --name %s --mode %d%s", target, v.Name, v.Mode, rp.Flags)
}

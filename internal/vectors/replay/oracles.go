package replay

import (
	"fmt"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Run is one replay.
type Run struct {
	Vectors []corpus.Vector
	Shard   *report.Shard

	// Flags ends each command that repeats a finding, as in " --corpus DIR".
	Flags string
}

// Oracles holds the model, the CPU and the rules to each vector, and the
// decoders to the truth on each instruction. A decoder's fault fails the run
// unless it is known.
func (run *Run) Oracles(panel *panel.Panel) (*report.Report, error) {
	r := &report.Report{Schema: report.Schema}
	var findings report.Findings
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		var encodings []*corpus.Vector
		var inputs, inReplies []oracle.Input
		var weights []int64
		places := map[oracle.Input]int{}
		collect := func(code []byte, _ *model.Inst, times int) {
			input := oracle.NewInput(code)
			if _, seen := places[input]; !seen {
				places[input], inReplies, weights = len(inReplies), append(inReplies, input), append(weights, 0)
			}
			weights[places[input]] += int64(times)
		}
		for i := range run.Vectors {
			v := &run.Vectors[i]
			if v.Mode != mode || !run.Shard.Owns(int64(i)) {
				continue
			}
			r.Cases++
			if v.Kind.IsEncoding() {
				encodings, inputs = append(encodings, v), append(inputs, oracle.NewInput(v.Bytes))
			} else if m := checkRequest(v, Judge(v, collect)); m != nil {
				findings.Add(run.finding(v, m))
			}
		}
		for range inputs {
			weights = append(weights, 1)
		}
		if len(weights) == 0 {
			continue
		}
		truths, err := panel.Judge(oracle.Batch{Mode: mode, Inputs: append(inReplies, inputs...)}, weights)
		if err != nil {
			return nil, err
		}
		for i, v := range encodings {
			if m := checkEncoding(v, truths[len(inReplies)+i]); m != nil {
				finding := run.finding(v, m)
				finding.Answers = panel.AppendAnswers(nil, len(inReplies)+i)
				findings.Add(finding)
			}
		}
	}
	r.Findings = findings.List()
	if err := panel.Report(r, false); err != nil {
		return nil, err
	}
	return r, panel.ReportStale(r)
}

func (run *Run) finding(v *corpus.Vector, m *mismatch) report.Finding {
	rule := rules.CorpusVector.Name
	return report.Finding{
		ID: report.ID(rule, m.judge, v.Mode, m.field), Rule: rule, Subject: m.judge, Mode: v.Mode, Count: 1,
		Bytes: v.Bytes.String(), Request: v.Request, Context: v.Context, Rank: fmt.Sprintf("%08x %s", len(v.Bytes), v.Name),
		Message:   fmt.Sprintf("vector %s records %s, but by the %s it is %s", v.Name, m.want, m.judge, m.got),
		Reproduce: run.command("", v),
	}
}

func (run *Run) command(target string, v *corpus.Vector) string {
	return fmt.Sprintf("diffrun corpus replay%s --name %s --mode %d%s", target, v.Name, v.Mode, run.Flags)
}

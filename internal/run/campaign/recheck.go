package campaign

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// A campaign draws other cases in each run, so not meeting a fault again shows nothing.
// A finding is fixed only when its witness is asked again, and passes.

// recheck tries the saved findings on today's subject, and returns those that
// are fixed. They leave the report, but are tried again by every later run.
func recheck(ctx context.Context, fuzzer Fuzzer, st *state, shard *report.Shard, resumed bool) (fixed []report.Finding, err error) {
	saved := st.Report.Findings
	if len(saved)+len(st.Fixed) == 0 {
		return nil, nil
	}
	now, err := replay(ctx, fuzzer, slices.Concat(saved, st.Fixed), st.failedRequests())
	if err != nil {
		return nil, err
	}
	passes := map[string]bool{}
	for _, f := range saved {
		passes[f.ID] = witnessPasses(now, &f)
	}
	// Without the requests that led to it, a fault of state shows only when its whole span runs again.
	replayed := map[span]bool{}
	for _, f := range saved {
		if s, ok := st.FoundIn[f.ID]; ok && f.After == nil && report.IndexOfCause(now.Findings, &f) < 0 && !replayed[s] {
			replayed[s] = true
			part, err := fuzzer.run(ctx, s, shard, st)
			if err != nil {
				return nil, err
			}
			now.Join(part)
		}
	}
	if now.Partial || len(now.Errors) > 0 {
		return nil, nil // nothing is proven fixed; the run itself will meet the same trouble
	}

	var kept []report.Finding
	counts := make([]int64, len(now.Findings))
	for _, f := range saved {
		f.Message = strings.TrimSuffix(f.Message, notJudged)
		switch i := report.IndexOfCause(now.Findings, &f); {
		case i >= 0:
			today := &now.Findings[i]
			if resumed && today.ID == f.ID && today.Request == f.Request && today.Bytes == f.Bytes && !f.Unshrunk {
				*today = f // so that an interruption leaves no trace
			}
			counts[i] += f.Count
		case passes[f.ID]:
			fixed = append(fixed, f)
		default:
			f.Message += notJudged
			kept = append(kept, f)
		}
	}
	for i, count := range counts {
		now.Findings[i].Count = max(count, 1)
	}
	st.Report.Findings = append(kept, now.Findings...)
	st.Fixed = notAmong(now.Findings, append(st.Fixed, fixed...))
	return fixed, nil
}

const notJudged = "; an earlier run found this, and its witness was skipped or went wrong in another way in this one"

// fixedAmong returns those of some findings of a baseline that today's subject no longer has.
func fixedAmong(ctx context.Context, fuzzer Fuzzer, accepted []report.Finding) ([]report.Finding, error) {
	if len(accepted) == 0 {
		return nil, nil
	}
	now, err := replay(ctx, fuzzer, accepted, nil)
	if err != nil || now.Partial || len(now.Errors) > 0 {
		return nil, err
	}
	return slices.DeleteFunc(notAmong(now.Findings, accepted), func(f report.Finding) bool {
		return !witnessPasses(now, &f) || f.NeedsHistory && f.After == nil
	}), nil
}

// replay asks the witnesses of some findings, and more requests. One that needs earlier requests is asked by itself, after those.
func replay(ctx context.Context, fuzzer Fuzzer, findings []report.Finding, more []layout.Request) (*report.Report, error) {
	now, err := fuzzer.replay(ctx, findings, more)
	if err != nil {
		return nil, err
	}
	for _, f := range findings {
		if f.After == nil {
			continue
		}
		part, err := fuzzer.replay(ctx, nil, f.Requests())
		if err != nil {
			return nil, err
		}
		now.Join(part)
	}
	return now, nil
}

// notAmong returns the earlier findings whose cause none of some findings has.
func notAmong(findings, earlier []report.Finding) []report.Finding {
	return slices.DeleteFunc(slices.Clone(earlier), func(before report.Finding) bool { return report.IndexOfCause(findings, &before) >= 0 })
}

// witnessPasses reports whether a replay judged the witness of a finding, and found it right.
func witnessPasses(replay *report.Report, f *report.Finding) bool {
	if request, err := layout.ParseRequestIn(f.Request, f.Context); err == nil {
		return replay.Passed(f.Subject, request) && (f.Rule != rules.IsNopAgreement.Name || replay.Checks(f.Subject, layout.IsNop, f.Mode))
	}
	if code, err := hex.DecodeString(f.Bytes); err == nil && replay.Passed(f.Subject, layout.NewDecode(f.Mode, code)) { // An emulator's has no request.
		return true
	}
	return f.Rule == rules.ReferenceIsNop.Name || slices.ContainsFunc(replay.Oracles, func(o report.Oracle) bool { return o.Name == f.Subject })
}

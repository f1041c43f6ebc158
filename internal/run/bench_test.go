package run_test

import (
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func BenchmarkDefaultCheck(b *testing.B) {
	for b.Loop() {
		target := run.Target{Subject: reference.New(encoder.V8), Styles: reference.Styles()}
		r, err := run.On(panel.New([]oracle.Oracle{model.New()}, nil)).Check(b.Context(), []run.Target{target}, run.DefaultPlan([]oracle.Mode{32, 64}, nil))
		if err != nil || r.ExitCode() != 0 {
			b.Fatal(err, r)
		}
	}
}

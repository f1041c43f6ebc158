package campaign

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject/command"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func BenchmarkTheCAdapter(b *testing.B) {
	adapter := filepath.Join(b.TempDir(), "adapter")
	if output, err := exec.Command("cc", "-O2", "../../../adapters/adapter.c", "-o", adapter).CombinedOutput(); err != nil {
		b.Fatal(err, output)
	}
	target := run.Target{Subject: command.New("c", adapter, 0), Decodes: true, Styles: reference.Styles()}
	fuzzer, _, err := For(b.Context(), engine(model.New()), []run.Target{target}, []oracle.Mode{32, 64}, nil)
	if err != nil {
		b.Fatal(err)
	}
	b.ResetTimer()
	r, err := Run(b.Context(), just(fuzzer), Options{Seed: 1, Cases: int64(b.N), Jobs: 1, Elapsed: func(time.Duration) {}})
	if err != nil || r.Failing() > 0 {
		b.Fatal(err, r)
	}
}

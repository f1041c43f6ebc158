package scan

import (
	"path/filepath"
	"testing"
)

// The programs are stripped, so the bounds and names come from the runtime's own table.
func TestProgramsThatGoCrossCompiles(t *testing.T) {
	for _, target := range []struct{ os, arch, format, rule string }{
		{"windows", "amd64", "pe32+", "no-effect"},
		{"windows", "386", "pe32", "zero-fill"},
		{"darwin", "amd64", "mach-o", "no-effect"},
	} {
		t.Run(target.os+"/"+target.arch, func(t *testing.T) {
			t.Setenv("GOOS", target.os)
			t.Setenv("GOARCH", target.arch)
			t.Setenv("CGO_ENABLED", "0")
			path := filepath.Join(t.TempDir(), "planted")
			execute(t, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./testdata/planted")
			r := scanFiles(t, Options{}, path)
			if len(r.Findings) != 1 || r.Findings[0].Rule != target.rule || r.Findings[0].Count != 1 || r.Findings[0].Place.Symbol != "main.planted" {
				t.Fatalf("got %+v, %q; want only the planted %s", r.Findings, r.Errors, target.rule)
			}
			if f := r.Files[0]; f.Format != target.format || f.Examined < f.Code*99/100 {
				t.Errorf("got %+v", f)
			}
		})
	}
}

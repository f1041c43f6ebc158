package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// The files are real reports of schema 1, as users keep them for baselines. Never regenerate them.
func TestFrozenReportsStillOpen(t *testing.T) {
	for name, holds := range map[string]func(*Report) bool{
		"check": func(r *Report) bool {
			f := r.Findings[0]
			return r.ExitCode() == 1 && f.Bytes == "8d7600" && f.Demo.Source != "" && len(r.Subjects[0].Splits) > 0
		},
		"scan": func(r *Report) bool {
			return r.ExitCode() == 1 && r.Findings[0].Place.Symbol == "main" && r.Padding.Bytes == 86 && len(r.Files) == 1
		},
		"sweep": func(r *Report) bool {
			return r.ExitCode() == 0 && r.Shard.Count == 2 && r.Findings[0].Known && *r.BoundaryDisagreements > 0 && len(r.Maps) == 1
		},
	} {
		path := filepath.Join("testdata", "schema1-"+name+".json")
		if r, err := ReadFile(path); err != nil || !holds(r) {
			t.Errorf("%s: got %+v, %v", path, r, err)
		}
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		strict := json.NewDecoder(file)
		strict.DisallowUnknownFields()
		if err := strict.Decode(new(Report)); err != nil {
			t.Errorf("%s has a field that is no longer read: %v", path, err)
		}
		file.Close()
	}
}

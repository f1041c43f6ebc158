package campaign

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/safefile"
)

const stateSchema = 1

// state is all that a campaign remembers. It is one file, replaced atomically.
type state struct {
	Schema    int    `json:"schema"`
	Name      string `json:"name"`
	Seed      uint64 `json:"seed,string"`
	NextUnit  int64  `json:"next_unit"`
	Budget    int64  `json:"budget"`    // the --cases of the last run
	Remaining int64  `json:"remaining"` // of those

	// Pool is what units start from. It takes in Kept only between runs, so
	// that a run gives the same result whether or not it was interrupted.
	Pool keptInputs `json:"pool"`
	Kept keptInputs `json:"kept"`

	Report  *report.Report   `json:"report"`
	FoundIn map[string]span  `json:"found_in"` // by finding, where that needs earlier requests
	Fixed   []report.Finding `json:"fixed"`

	// Failed has some more cases of each finding, so that half a fix does not pass for a whole one.
	Failed map[string]report.Cases `json:"failed,omitempty"`

	path string
	lock *flock.Flock
}

func openState(ctx context.Context, options Options) (*state, error) {
	st := &state{
		Schema: stateSchema, Name: options.Name, Seed: options.Seed,
		Kept: keptInputs{}, FoundIn: map[string]span{}, Failed: map[string]report.Cases{}, Report: &report.Report{Schema: report.Schema},
	}
	if options.StateDir == "" {
		return st, nil
	}
	if err := os.MkdirAll(options.StateDir, 0o777); err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(options.Name))
	base := filepath.Join(options.StateDir, fmt.Sprintf("campaign-%x", sum[:6]))
	st.path, st.lock = base+".json", flock.New(base+".lock")
	locked, err := st.lock.TryLock()
	if err == nil && !locked {
		options.Waiting()
		_, err = st.lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err == nil {
		err = st.load()
	}
	if err != nil {
		st.close()
		return nil, fmt.Errorf("%s: %w", st.path, err)
	}
	return st, nil
}

func (st *state) load() error {
	data, err := os.ReadFile(st.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	st.Schema = 0
	err = json.Unmarshal(data, st)
	switch {
	case st.Schema > stateSchema:
		return fmt.Errorf("the state has schema %d, and this release reads up to %d: upgrade nopdiff", st.Schema, stateSchema)
	case err != nil:
		return fmt.Errorf("the state is damaged (%w): move it away to start afresh", err)
	case st.Schema != stateSchema, st.Report == nil, st.Kept == nil, st.FoundIn == nil, st.Failed == nil:
		return errors.New("this is not the state of a campaign: move it away to start afresh")
	}
	return nil
}

// begin takes up an unfinished run with the same budget and seed, or else starts a new one.
func (st *state) begin(options Options) (resumed bool) {
	st.Report.Stale = nil // each run finds these anew
	if st.Remaining > 0 && st.Budget == options.Cases && st.Seed == options.Seed {
		return true
	}
	st.Report.StartAnew()
	if st.Seed != options.Seed {
		st.Seed, st.NextUnit = options.Seed, 0
	}
	st.Report.RunFrom, st.Budget, st.Remaining, st.Pool = st.NextUnit, options.Cases, options.Cases, maps.Clone(st.Kept)
	return false
}

// add takes in the report of a span. Of its cases it keeps only a few that failed, so that memory stays flat.
func (st *state) add(part *report.Report) {
	const mostFailed = 32
	for id, cases := range part.FailingCases() {
		cases = slices.Compact(slices.Sorted(slices.Values(append(cases, st.Failed[id]...))))
		st.Failed[id] = slices.Clone(cases[:min(len(cases), mostFailed)])
	}
	part.ForgetCases()
	st.Report.Join(part)
}

func (st *state) failedRequests() (requests []layout.Request) {
	for _, f := range st.Report.Findings {
		requests = append(requests, st.Failed[f.ID].Requests()...)
	}
	return requests
}

func (st *state) advance(s span, unitSize int64, part *report.Report) {
	st.NextUnit += (s.Cases + unitSize - 1) / unitSize
	st.Remaining = max(0, st.Remaining-s.Cases)
	for _, f := range part.Findings {
		if _, have := st.FoundIn[f.ID]; !have && f.NeedsHistory && f.Request != "" {
			st.FoundIn[f.ID] = s
		}
	}
}

func (st *state) save() error {
	if st.path == "" {
		return nil
	}
	data, err := json.Marshal(st)
	if err != nil {
		return err
	}
	if err := safefile.Write(st.path, append(data, '\n')); err != nil {
		return fmt.Errorf("the campaign stops, and its last saved state is whole: %w", err)
	}
	return nil
}

func (st *state) close() {
	if st.lock != nil {
		_ = st.lock.Close() // the lock goes with the process in any case
	}
}

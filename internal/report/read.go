package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/nopdiff/nopdiff/internal/textfile"
)

// MaxSize is the most bytes of JSON that Read takes. 10,000 findings are about 15 MB.
const MaxSize = 256 << 20

var errTooLarge = fmt.Errorf("a report may have at most %d MiB", MaxSize>>20)

// ReadFile is Read on a file. Its errors begin with the path.
func ReadFile(path string) (*Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Read reads a JSON report, in UTF-8 or, after a byte order mark, UTF-16.
func Read(in io.Reader) (*Report, error) {
	data, err := textfile.Read(in, MaxSize, errTooLarge)
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return nil, errors.New("not a JSON report: write one with --format json")
	}
	r := new(Report)
	err = json.Unmarshal(data, r)
	if err != nil && r.Schema == 0 {
		// A newer schema may be the cause, and decoding may have stopped before it.
		_ = json.Unmarshal(data, &struct{ Schema *int }{&r.Schema})
	}
	switch {
	case r.Schema > Schema:
		return nil, fmt.Errorf("the report has schema %d, newer than the %d that this diffrun reads: upgrade diffrun", r.Schema, Schema)
	case err != nil:
		return nil, textfile.LocateJSON(err, data)
	case r.Schema < 1 || r.Findings == nil:
		return nil, errors.New(`not a diffrun report: it lacks "schema" or "findings"`)
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	return r, nil
}

// validate refuses what would make merging or a verdict wrong.
func (r *Report) validate() error {
	if s := r.Shard; s != nil && (s.Index < 0 || s.Index >= s.Count) {
		return fmt.Errorf("there is no shard %v", s)
	}
	if r.Cases < 0 {
		return fmt.Errorf(`"cases" is %d`, r.Cases)
	}
	for i := range r.Findings {
		if r.Findings[i].ID == "" {
			return fmt.Errorf(`finding %d has no "id"`, i+1)
		}
	}
	for _, m := range r.Maps {
		for _, row := range m.Rows {
			if len(row.Cases) != 256 || len(row.Departed) != 256 {
				return fmt.Errorf("row %q of the map of %q does not have 256 counts of each kind", row.Opcode, m.Oracle)
			}
		}
	}
	return nil
}

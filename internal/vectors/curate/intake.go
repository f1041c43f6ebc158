package curate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/hextext"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/textfile"
	"github.com/nopdiff/nopdiff/oracle"
)

// An Intake gathers drafts from what a user names.
type Intake struct {
	Mode        oracle.Mode // of hex
	AllFindings bool        // take known and advisory findings too

	// NewPanel seats the oracles anew, to run a crasher again.
	NewPanel func() (*panel.Panel, error)

	Drafts []corpus.Vector
	Notes  []string // about what was left out
}

// Take drafts each request, and reads each argument: a file, a folder of files, - for standard input, or hex.
func (in *Intake) Take(ctx context.Context, requests []layout.Request, args []string) error {
	for _, request := range requests {
		in.Drafts = append(in.Drafts, Request(request, "added as a request"))
	}
	var codes [][]byte
	for _, arg := range args {
		info, err := os.Stat(arg)
		switch {
		case arg == "-":
			err = in.takeStream(ctx, "standard input", os.Stdin)
		case err == nil && info.IsDir():
			err = filepath.WalkDir(arg+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() || entry.Name()[0] == '.' {
					return err
				}
				err = in.takeFile(ctx, path)
				if errors.Is(err, fuzzcase.ErrForeign) {
					in.Notes, err = append(in.Notes, err.Error()), nil // a parser's crasher, among the others
				}
				return err
			})
		case err == nil:
			err = in.takeFile(ctx, arg)
		default:
			code, notHex := hextext.ReadAll(strings.NewReader(arg), int(in.Mode))
			if notHex != nil || len(code) == 0 {
				return fmt.Errorf("%q is neither a file (%w) nor hex (%w)", arg, errors.Unwrap(err), cmp.Or(notHex, errors.New("no bytes")))
			}
			codes, err = append(codes, code), nil
		}
		if err != nil {
			return err
		}
	}
	if len(codes) > 1 && !slices.ContainsFunc(codes, func(code []byte) bool { return len(code) > 1 }) {
		codes = [][]byte{slices.Concat(codes...)} // 0f 1f 00, typed without quotes
	}
	for _, code := range codes {
		if err := in.takeCode(code); err != nil {
			return err
		}
	}
	return nil
}

// AddTo settles the drafts and adds them to a folder. It returns those that are new.
// Why, if set, replaces their reasons, and regression makes all of them regressions.
func (in *Intake) AddTo(dir, why string, regression bool) ([]corpus.Vector, error) {
	for i := range in.Drafts {
		v := &in.Drafts[i]
		v.Why, v.Regression = cmp.Or(why, v.Why), v.Regression || regression
	}
	panel, err := in.NewPanel()
	if err == nil {
		err = Settle(in.Drafts, panel)
	}
	if err != nil {
		return nil, err
	}
	return corpus.Add(dir, in.Drafts)
}

func (in *Intake) takeCode(code []byte) error {
	if len(code) > corpus.MaxEncoding {
		return fmt.Errorf("%x... has %d bytes: a vector of hex is one instruction, of at most %d", code[:8], len(code), corpus.MaxEncoding)
	}
	in.Drafts = append(in.Drafts, draftEncoding(in.Mode, code, "added as hex"))
	return nil
}

func (in *Intake) takeFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.takeStream(ctx, path, file)
}

var errTooLarge = fmt.Errorf("a file to add may have at most %d MiB", corpus.MaxSize>>20)

var isJSONObject = regexp.MustCompile(`^\s*\{\s*"\w+"\s*:`).Match // hex may start with a brace too

func (in *Intake) takeStream(ctx context.Context, name string, stream io.Reader) error {
	data, err := textfile.Read(stream, corpus.MaxSize, errTooLarge)
	switch {
	case err != nil:
	case isJSONObject(data):
		var r *report.Report
		r, err = report.Read(bytes.NewReader(data))
		if err == nil {
			err = in.takeReport(name, r)
		}
	case fuzzcase.IsFile(data):
		err = in.takeCrasher(ctx, name, data)
	default:
		err = in.takeLines(data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (in *Intake) takeReport(name string, r *report.Report) error {
	left := 0
	for i := range r.Findings {
		f := &r.Findings[i]
		if !in.AllFindings && !f.Fails() {
			left++
			continue
		}
		switch v, err := draftFinding(r, f); {
		case errors.Is(err, errNoVector):
			in.Notes = append(in.Notes, fmt.Sprintf("%s: finding %s: %v", name, f.ID, err))
		case err != nil:
			return fmt.Errorf("finding %s: %w", f.ID, err)
		default:
			in.Drafts = append(in.Drafts, v)
		}
	}
	if left > 0 {
		in.Notes = append(in.Notes, fmt.Sprintf("%s: known and advisory findings are left out (%d); --all takes them", name, left))
	}
	return nil
}

func (in *Intake) takeLines(data []byte) error {
	for reader := hextext.NewReader(bytes.NewReader(data)); ; {
		chunk, err := reader.Next(make([]byte, 64<<10))
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for len(chunk.Text) > 0 {
			number := chunk.FirstLine
			code, err := chunk.Cut(nil, int(in.Mode))
			if err != nil {
				return err
			}
			if len(code) == 0 {
				continue
			}
			if err := in.takeCode(code); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
}

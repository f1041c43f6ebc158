// Package gotest is what the checks of Go encoders and of Go decoders share.
package gotest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/safefile"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// DefaultTimeout is below the 10 seconds after which Go's fuzzer kills a worker without a reason.
const DefaultTimeout = 5 * time.Second

// Modes reads a user's modes. None are 32 and 64.
func Modes(numbers []int) (modes []oracle.Mode, err error) {
	if len(numbers) == 0 {
		return []oracle.Mode{oracle.Mode32, oracle.Mode64}, nil
	}
	for _, bits := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		mode, err := oracle.ParseMode(strconv.Itoa(bits))
		if err != nil {
			return nil, err
		}
		modes = append(modes, mode)
	}
	return modes, nil
}

// Panel seats the model, x86asm and more.
func Panel(more []oracle.Oracle) *panel.Panel {
	all := slices.DeleteFunc([]oracle.Oracle{model.New(), xarch.New()}, func(embedded oracle.Oracle) bool {
		return slices.ContainsFunc(more, func(o oracle.Oracle) bool { return o.Info() == embedded.Info() })
	})
	return panel.New(append(all, more...), known.BuiltIn())
}

// A Kit is a public package, whose name begins its errors.
type Kit string

// Baseline reads a report, or gives nil for no path.
func (k Kit) Baseline(path string) (*report.Report, error) {
	if path == "" {
		return nil, nil
	}
	baseline, err := report.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: the baseline, which Accept writes: %w", k, err)
	}
	return baseline, nil
}

// Accept writes the report of a check as the baseline.
func (k Kit) Accept(path string, check func() (*report.Report, error)) error {
	if path == "" {
		return fmt.Errorf("%s: Accept needs the Baseline to write", k)
	}
	old, err := k.Baseline(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r, err := check()
	if err != nil {
		return err
	}
	next, err := r.Accept(old)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := render.JSON(&file, next); err != nil {
		return err
	}
	return safefile.Write(path, file.Bytes())
}

// Failing returns the findings that fail beside a baseline, which may be nil, and the text that diffrun check gives for them.
func (k Kit) Failing(r, baseline *report.Report) ([]report.Finding, string, error) {
	if baseline != nil {
		r.ApplyBaseline(baseline)
	}
	if len(r.Errors) > 0 {
		return nil, "", errors.New(string(k) + ": " + strings.Join(r.Errors, "; "))
	}
	if r.JudgedNothing() {
		return nil, "", errors.New(string(k) + ": no request was judged")
	}
	unexplained := r.Unexplained()
	failing := &report.Report{Schema: report.Schema, Cases: r.Cases}
	failing.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return !f.Fails() })
	if len(failing.Findings) == 0 {
		if unexplained > 0 {
			return nil, "", fmt.Errorf("%s: %d requests were dropped for no known cause", k, unexplained)
		}
		return nil, "", nil
	}
	var text strings.Builder
	if err := render.Text(&text, failing); err != nil {
		return nil, "", err
	}
	return failing.Findings, strings.TrimSpace(text.String()), nil
}

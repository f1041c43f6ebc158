// Package registry finds and opens the oracles that a user names.
package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// Options choose the oracles of a run.
type Options struct {
	// Names are as in --oracles: "capstone" or "capstone=PATH", in any letter
	// case. With none, every oracle that is found is opened.
	Names []string

	// Bulk leaves out, when there are no Names, oracles that are a separate slow program.
	Bulk bool

	// Isolate runs each C library in a child process, so that an input that
	// crashes or hangs it gets the status Crashed. See [ServeIfWorker].
	Isolate bool
}

// A Set is open oracles, for one goroutine.
type Set struct {
	Oracles []oracle.Oracle  // in the order in which they were named
	Missing []report.Missing // looked for without being named, and not found

	choices []choice
	isolate bool
}

// A choice is one oracle to open.
type choice struct {
	*entry
	path string
}

// Names lists the names that --oracles takes.
func Names() []string {
	names := make([]string, len(registry))
	for i := range registry {
		names[i] = registry[i].name
	}
	return names
}

// Open opens oracles. One that is named and cannot be opened is an error.
func Open(options Options) (*Set, error) {
	var choices []choice
	for _, name := range options.Names {
		c, err := parseChoice(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(choices, c) {
			choices = append(choices, c)
		}
	}
	named := len(choices) > 0
	for i := range registry {
		if e := &registry[i]; !named && (e.kind != program || !options.Bulk) {
			choices = append(choices, choice{entry: e})
		}
	}
	return open(choices, options.Isolate, named)
}

func parseChoice(text string) (choice, error) {
	name, path, hasPath := strings.Cut(strings.TrimSpace(text), "=")
	i := slices.Index(Names(), strings.ToLower(strings.TrimSpace(name)))
	switch {
	case i < 0:
		return choice{}, fmt.Errorf("unknown oracle %q: the oracles are %s", name, strings.Join(Names(), ", "))
	case hasPath && registry[i].kind == builtIn:
		return choice{}, fmt.Errorf("oracle %s is built in and takes no path", registry[i].name)
	case hasPath && path == "":
		return choice{}, fmt.Errorf("oracle %s: no path after the =", registry[i].name)
	}
	return choice{&registry[i], path}, nil
}

func open(choices []choice, isolate, required bool) (*Set, error) {
	opened := make([]oracle.Oracle, len(choices))
	errs := make([]error, len(choices))
	var group sync.WaitGroup
	for i, c := range choices {
		group.Go(func() { opened[i], errs[i] = c.start(isolate) })
	}
	group.Wait()

	set := &Set{isolate: isolate}
	var failures []error
	for i, c := range choices {
		switch {
		case errs[i] == nil:
			set.Oracles, set.choices = append(set.Oracles, opened[i]), append(set.choices, c)
		case !required:
			set.Missing = append(set.Missing, report.Missing{Name: c.name, Reason: errs[i].Error(), Install: c.install})
		case c.install == "":
			failures = append(failures, fmt.Errorf("oracle %s: %w", c.name, errs[i]))
		default:
			failures = append(failures, fmt.Errorf("oracle %s: %w (to install it: %s)", c.name, errs[i], c.install))
		}
	}
	if failures != nil {
		return nil, errors.Join(append(failures, set.Close())...)
	}
	return set, nil
}

// Again opens the same oracles anew, for another goroutine.
func (s *Set) Again() (*Set, error) {
	again, err := open(s.choices, s.isolate, true)
	if err != nil {
		return nil, err
	}
	again.Missing = s.Missing
	return again, nil
}

// Close closes every oracle. A second call does nothing.
func (s *Set) Close() error {
	errs := make([]error, len(s.Oracles))
	var group sync.WaitGroup
	for i, o := range s.Oracles {
		group.Go(func() { errs[i] = o.Close() })
	}
	group.Wait()
	s.Oracles = nil
	return errors.Join(errs...)
}

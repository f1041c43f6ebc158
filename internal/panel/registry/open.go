// Package registry finds and opens the oracles that a user names.
package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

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

	found Options // that name just these oracles
}

// A choice is one oracle to open.
type choice struct {
	*entry
	path string
}

// String gives the choice as --oracles takes it.
func (c choice) String() string {
	if c.path == "" {
		return c.name
	}
	return c.name + "=" + c.path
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

	opened := make([]oracle.Oracle, len(choices))
	errs := make([]error, len(choices))
	var group sync.WaitGroup
	for i, c := range choices {
		group.Go(func() { opened[i], errs[i] = c.start(options.Isolate) })
	}
	group.Wait()

	set := &Set{found: Options{Isolate: options.Isolate}}
	var failures []error
	for i, c := range choices {
		switch {
		case errs[i] == nil:
			set.Oracles, set.found.Names = append(set.Oracles, opened[i]), append(set.found.Names, c.String())
		case !named:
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

// Again opens the same oracles anew, for another goroutine.
func (s *Set) Again() (*Set, error) { return Open(s.found) }

// Close closes every oracle. A second call does nothing.
func (s *Set) Close() error {
	var group errgroup.Group
	for _, o := range s.Oracles {
		group.Go(o.Close)
	}
	s.Oracles = nil
	return group.Wait()
}

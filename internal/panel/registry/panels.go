package registry

import (
	"fmt"
	"os"
	"sync"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/report"
)

// Panels opens the same oracles for each worker of a run, when it first asks.
type Panels struct {
	Options
	KnownFile string // of known divergences: "" for the built-in list, or "none"

	known *known.List
	sets  sync.Map // by worker
}

func (p *Panels) set(worker int) *Set {
	set, _ := p.sets.Load(worker)
	opened, _ := set.(*Set)
	return opened
}

// New returns an empty panel of a worker's oracles. Worker 0 must come first.
func (p *Panels) New(worker int) (*panel.Panel, error) {
	if p.set(worker) == nil {
		var set *Set
		var err error
		if worker > 0 {
			set, err = p.set(0).Again()
		} else if p.known, err = readKnown(p.KnownFile); err == nil {
			set, err = Open(p.Options)
		}
		if err != nil {
			return nil, err
		}
		p.sets.Store(worker, set)
	}
	return panel.New(p.set(worker).Oracles, p.known), nil
}

func readKnown(file string) (*known.List, error) {
	switch file {
	case "":
		return known.BuiltIn(), nil
	case "none":
		return nil, nil
	}
	in, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("--known: %w", err)
	}
	defer in.Close()
	list, err := known.Read(in)
	if err != nil {
		return nil, fmt.Errorf("--known %s: %w", file, err)
	}
	return list, nil
}

// Missing lists the oracles that were looked for and not found.
func (p *Panels) Missing() []report.Missing {
	if p.set(0) == nil {
		return nil
	}
	return p.set(0).Missing
}

// Close closes every oracle.
func (p *Panels) Close() {
	var closing sync.WaitGroup
	for _, set := range p.sets.Range {
		closing.Go(func() { _ = set.(*Set).Close() }) // the answers are in already
	}
	closing.Wait()
}

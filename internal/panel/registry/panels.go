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
	first *Set
	sets  sync.Map // by worker
}

// New returns an empty panel of a worker's oracles. Worker 0 must come first.
func (p *Panels) New(worker int) (_ *panel.Panel, err error) {
	set, opened := p.sets.Load(worker)
	if !opened {
		if worker > 0 {
			set, err = p.first.Again()
		} else if p.known, err = readKnown(p.KnownFile); err == nil {
			p.first, err = Open(p.Options)
			set = p.first
		}
		if err != nil {
			return nil, err
		}
		p.sets.Store(worker, set)
	}
	return panel.New(set.(*Set).Oracles, p.known), nil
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
	if p.first == nil {
		return nil
	}
	return p.first.Missing
}

// Close closes every oracle.
func (p *Panels) Close() {
	var closing sync.WaitGroup
	for _, set := range p.sets.Range {
		closing.Go(func() { _ = set.(*Set).Close() }) // the answers are in already
	}
	closing.Wait()
}

package main

import (
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/report"
)

// judges is the flags that choose the oracles, and the oracles once open.
type judges struct {
	cmd       *cobra.Command
	names     []string
	knownFile string
	bulk      bool // leave out the slow oracles unless they are named

	known *known.List
	mu    sync.Mutex
	sets  map[int]*registry.Set // by worker
}

func (j *judges) addFlags(cmd *cobra.Command) {
	j.cmd, j.sets = cmd, map[int]*registry.Set{}
	cmd.Flags().StringSliceVar(&j.names, "oracles", nil, "the oracles to ask, such as `model,capstone=PATH` (default: those found)")
	complete(cmd, "oracles", registry.Names())
}

func (j *judges) addKnownFlag() {
	j.cmd.Flags().StringVar(&j.knownFile, "known", "", "a `file` of known decoder divergences in place of the built-in list, or none")
}

// panel seats the oracles of a worker. Worker 0 must come first.
func (j *judges) panel(worker int) (*panel.Panel, error) {
	j.mu.Lock()
	set, first := j.sets[worker], j.sets[0]
	j.mu.Unlock()
	if set == nil {
		var err error
		if first != nil {
			set, err = first.Again()
		} else if j.known, err = readKnown(j.knownFile); err == nil {
			set, err = registry.Open(registry.Options{Names: j.names, Bulk: j.bulk, Isolate: true})
		}
		if err != nil {
			return nil, err
		}
		j.mu.Lock()
		j.sets[worker] = set
		j.mu.Unlock()
	}
	panel := panel.New(set.Oracles, j.known)
	panel.Flags = spell(j.cmd, only("oracles", "known"))
	return panel, nil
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

// missing lists the oracles that were looked for and not found.
func (j *judges) missing() []report.Missing {
	if j.sets[0] == nil {
		return nil
	}
	return j.sets[0].Missing
}

func (j *judges) close() {
	var closing sync.WaitGroup
	for _, set := range j.sets {
		closing.Go(func() { _ = set.Close() }) // the answers are in already
	}
	closing.Wait()
}

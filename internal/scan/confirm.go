package scan

import (
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/oracle"
)

// A census counts distinct instructions, so that the oracles judge each once.
type census struct {
	index   map[censusKey]int
	batches map[oracle.Mode]*weightedBatch
}

type censusKey struct {
	input oracle.Input
	mode  oracle.Mode
}

type weightedBatch struct {
	inputs  []oracle.Input
	weights []int64
}

func (c *census) add(mode oracle.Mode, code []byte) { c.addMany(mode, oracle.NewInput(code), 1) }

func (c *census) addMany(mode oracle.Mode, input oracle.Input, weight int64) {
	if c.index == nil {
		c.index, c.batches = map[censusKey]int{}, map[oracle.Mode]*weightedBatch{}
	}
	batch := c.batches[mode]
	if batch == nil {
		batch = new(weightedBatch)
		c.batches[mode] = batch
	}
	i, seen := c.index[censusKey{input, mode}]
	if !seen {
		i, c.index[censusKey{input, mode}] = len(batch.inputs), len(batch.inputs)
		batch.inputs, batch.weights = append(batch.inputs, input), append(batch.weights, 0)
	}
	batch.weights[i] += weight
}

func (c *census) absorb(other *census) {
	for mode, batch := range other.batches {
		for i, input := range batch.inputs {
			c.addMany(mode, input, batch.weights[i])
		}
	}
}

// judge puts the instructions before a panel, and forgets them.
func (c *census) judge(panel *panel.Panel) error {
	for mode, batch := range c.batches {
		if len(batch.inputs) == 0 {
			continue
		}
		if _, err := panel.Judge(oracle.Batch{Mode: mode, Inputs: batch.inputs}, batch.weights); err != nil {
			return err
		}
		batch.inputs, batch.weights = batch.inputs[:0], batch.weights[:0]
	}
	clear(c.index)
	return nil
}

// crossCheck queues any instruction for the oracles. NOPs follow it, so that a
// decoder which wants more bytes gives a wrong length and not a refusal.
func (w *worker) crossCheck(mode oracle.Mode, code []byte) error {
	const batchSize = 1 << 16
	input := oracle.NewInput(code)
	for ; input.Len < oracle.MaxLength; input.Len++ {
		input.Bytes[input.Len] = 0x90
	}
	if w.everything.addMany(mode, input, 1); len(w.everything.index) < batchSize {
		return nil
	}
	return w.everything.judge(w.panel)
}

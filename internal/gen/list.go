package gen

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/oracle"
)

// A List is candidates in memory. It is a feed that all workers share.
type List struct {
	mu     sync.Mutex
	inputs map[oracle.Mode][]oracle.Input
}

// Add adds a candidate.
func (l *List) Add(mode oracle.Mode, code []byte) {
	if l.inputs == nil {
		l.inputs = map[oracle.Mode][]oracle.Input{}
	}
	l.inputs[mode] = append(l.inputs[mode], oracle.NewInput(code))
}

// Fill gives some of the candidates of one mode.
func (l *List) Fill(_ context.Context, batch *oracle.Batch) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, mode := range slices.Sorted(maps.Keys(l.inputs)) {
		inputs := l.inputs[mode]
		if count := min(len(inputs), batchSize); count > 0 {
			batch.Mode, batch.Inputs, l.inputs[mode] = mode, append(batch.Inputs, inputs[:count]...), inputs[count:]
			return nil
		}
	}
	return io.EOF
}

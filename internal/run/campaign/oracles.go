package campaign

import (
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/oracle"
)

// Oracles fuzzes the decoders, the model and the CPU against one another, with any decoders that the engine has on trial.
type Oracles struct {
	Engine *run.Engine
	Modes  []oracle.Mode

	ownUnit int64 // the size of a unit, if not the usual
}

// generation is how many cases are judged before a unit learns from the answers.
const generation = 4096

func (o *Oracles) unitSize() int64 { return cmp.Or(o.ownUnit, 8*generation) }

// seeds are what every campaign starts to mutate and splice.
var seeds = sync.OnceValue(func() map[oracle.Mode][][]byte {
	all := map[oracle.Mode][][]byte{}
	for _, mode := range []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64} {
		for _, code := range gen.HardIsNop(mode) {
			all[mode] = append(all[mode], []byte(code))
		}
	}
	for _, v := range corpus.BuiltIn() {
		if v.Kind.IsEncoding() {
			all[v.Mode] = append(all[v.Mode], v.Bytes)
		}
	}
	return all
})

// keptInputs holds, for each combination of answers, the least input that gave it.
type keptInputs map[uint64]keptInput

type keptInput struct {
	Mode  oracle.Mode `json:"mode"`
	Bytes string      `json:"bytes"` // in hex
}

func (k keptInputs) keep(signature uint64, input keptInput) {
	have, ok := k[signature]
	if !ok || len(input.Bytes) < len(have.Bytes) || len(input.Bytes) == len(have.Bytes) && input.Bytes < have.Bytes {
		k[signature] = input
	}
}

// A stretch is a span that workers take unit by unit.
type stretch struct {
	*Oracles
	span
	shard *report.Shard
	pool  map[oracle.Mode][][]byte
	next  atomic.Int64

	mu   sync.Mutex
	kept keptInputs
}

func (o *Oracles) run(ctx context.Context, s span, shard *report.Shard, st *state) (*report.Report, error) {
	work := &stretch{Oracles: o, span: s, shard: shard, pool: map[oracle.Mode][][]byte{}, kept: st.Kept}
	for _, mode := range o.Modes {
		work.pool[mode] = slices.Clip(seeds()[mode])
	}
	for _, signature := range slices.Sorted(maps.Keys(st.Pool)) {
		input := st.Pool[signature]
		if code, err := hex.DecodeString(input.Bytes); err == nil {
			work.pool[input.Mode] = append(work.pool[input.Mode], code)
		}
	}
	return o.Engine.Compare(ctx, panel.OnTrial, func() run.Feed { return &unitFeed{stretch: work, seen: map[uint64]bool{}} })
}

// A unitFeed is one worker's way through its units.
type unitFeed struct {
	*stretch
	random           *rand.Rand
	mutator          gen.Mutator
	size, left, turn int64
	seen             map[uint64]bool
	batch            *oracle.Batch
}

func (f *unitFeed) Fill(_ context.Context, batch *oracle.Batch) error {
	// One unit may take a slow decoder longer than the whole budget, and finding the causes needs the time that is left.
	if !f.until.IsZero() && time.Now().After(f.until) && f.batch != nil {
		return io.EOF
	}
	for f.left == 0 {
		n := f.next.Add(1) - 1
		if f.random, f.size = f.unit(n, f.unitSize()); f.size == 0 {
			return io.EOF
		}
		if f.shard.Owns(f.First + n) {
			f.left, f.turn, f.mutator.Found = f.size, f.First+n, f.mutator.Found[:0]
			clear(f.seen)
		}
	}
	// The modes take turns, in even the smallest campaign.
	modes := int64(len(f.Modes))
	count := min(f.left, generation, (f.size+modes-1)/modes)
	batch.Mode = f.Modes[f.turn%modes]
	batch.Inputs = f.mutator.Append(batch.Inputs, int(count), f.random, batch.Mode, f.pool[batch.Mode])
	f.left, f.turn, f.batch = f.left-count, f.turn+1, batch
	return nil
}

// Learn keeps the inputs that gave a combination of answers new to this unit.
func (f *unitFeed) Learn(panel *panel.Panel) {
	for i := range f.batch.Inputs {
		if signature := panel.Signature(i); !f.seen[signature] {
			f.seen[signature] = true
			input := f.batch.Inputs[i]
			f.mutator.Found = append(f.mutator.Found, input)
			f.mu.Lock()
			f.kept.keep(signature, keptInput{f.batch.Mode, hex.EncodeToString(input.Code())})
			f.mu.Unlock()
		}
	}
}

func (o *Oracles) replay(ctx context.Context, findings []report.Finding, requests []layout.Request) (*report.Report, error) {
	return replayInputs(ctx, o.Engine, panel.OnTrial, findings, requests...)
}

// replayInputs judges the witnesses of the findings that are about oracles or decoding, and those of more requests that are.
func replayInputs(ctx context.Context, engine *run.Engine, stance panel.Stance, findings []report.Finding, more ...layout.Request) (*report.Report, error) {
	list := &gen.List{}
	for _, f := range findings {
		if code, err := hex.DecodeString(f.Bytes); err == nil && (f.Request == "" || f.IsOnDecoding()) {
			list.Add(f.Mode, code)
		}
	}
	for _, r := range more {
		if r.Op == layout.Decode {
			list.Add(r.Mode, []byte(r.Code))
		}
	}
	return engine.Compare(ctx, stance, func() run.Feed { return list })
}

package cost

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/native"
)

// A regime is where the CPU finds the instructions.
type regime int

const (
	warm regime = iota // decoded already
	cold
	regimes
)

// Instructions in one loop. Caches of decoded instructions hold 1,500 to 12,000.
var loopInstructions = [regimes]int{warm: 256, cold: 20_000}

const (
	warmBytes         = 8 << 10 // well inside the first-level cache
	timedInstructions = 16_384  // about as long as the chain: too short for most interrupts to hit
	samplesPerVisit   = 4

	leastRounds, usualRounds = 7, 21
)

// A padding is some vetted code, and its cycles on each visit.
type padding struct {
	native.Padding
	code   []byte
	pieces []int // the lengths of its instructions; nil if it jumps
	visits [regimes][]float64
}

// visit times the padding a few times in a row. Noise only ever adds, so the
// least of the loops is held against the least of the chains between them.
func (p *padding) visit(timer native.Timer, r regime) error {
	room := [regimes]int{warm: warmBytes, cold: native.LoopRoom}[r]
	copies := max(1, min(loopInstructions[r]/p.Instructions, room/p.Size()))
	passes := max(1, timedInstructions/loopInstructions[r])
	var samples [samplesPerVisit]native.Sample
	if err := timer.Time(p.Padding, copies, passes, samples[:]); err != nil {
		return err
	}
	least := samples[0]
	for _, s := range samples {
		least = native.Sample{Chain: min(least.Chain, s.Chain), Loop: min(least.Loop, s.Loop)}
	}
	cycles := float64(least.Loop) / float64(max(least.Chain, 1)) * native.ChainCycles / float64(copies*passes)
	at, _ := slices.BinarySearch(p.visits[r], cycles)
	p.visits[r] = slices.Insert(p.visits[r], at, cycles)
	return nil
}

// rank is the place of the visit that counts. It is not the first: a visit whose
// chains were all disturbed comes out too low, and so does a cold one whose
// instructions the CPU happened to keep.
func (p *padding) rank(r regime) int {
	if r == cold {
		return max(2, len(p.visits[r])/4)
	}
	return 2
}

func (p *padding) cycles(r regime) float64 { return p.visits[r][p.rank(r)] }

// spread is how much slower the visit is that has twice as many before it.
func (p *padding) spread(r regime) float64 { return p.visits[r][2*p.rank(r)+1] - p.cycles(r) }

// visitAll goes round the paddings, so that the visits to each are far apart
// and a busy moment spoils only one. It goes on while there is time and too much noise.
func visitAll(ctx context.Context, timer native.Timer, all []*padding, deadline time.Time, calm func() bool) (rounds int, err error) {
	for ; rounds < leastRounds || time.Now().Before(deadline) && (rounds < usualRounds || !calm()); rounds++ {
		for _, p := range all {
			for r := range regimes {
				if err := p.visit(timer, r); err != nil {
					return rounds, err
				}
			}
		}
		if err := cmp.Or(ctx.Err(), timer.Move()); err != nil {
			return rounds, err
		}
	}
	return rounds, nil
}

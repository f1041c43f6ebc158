package assembler

import (
	"sync"
	"time"
)

// A pace is the CPU time that a tool has taken over layouts. Unlike the clock, that does not depend on the machine's load.
type pace struct {
	mu      sync.Mutex
	start   time.Duration // the least of any run
	spent   time.Duration // beyond that
	layouts int
}

func (p *pace) record(layouts int, work time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.start == 0 || work < p.start {
		p.start = work
	}
	p.spent, p.layouts = p.spent+work-p.start, p.layouts+layouts
}

// limit is enough to suspect that the tool spins on one of so many layouts, but at most patience.
func (p *pace) limit(layouts int, patience time.Duration) time.Duration {
	const guess, weight, slack = 250 * time.Microsecond, 100, 10 * time.Millisecond // the guess counts as this many layouts
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.start == 0 {
		return patience
	}
	each := (p.spent + weight*guess) / time.Duration(p.layouts+weight)
	return min(patience, 2*p.start+4*time.Duration(layouts)*each+slack)
}

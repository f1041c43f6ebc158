package run

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Plan gives the batches of requests for a target. Each batch is judged before the next is drawn.
type Plan func(*Target) iter.Seq[[]layout.Request]

// feedback is what passes between a checker and the plan that it follows.
type feedback struct {
	probe      gen.Prober        // asks the target, and neither judges nor counts
	hungProbes []*layout.Witness // these are findings, since waiting for them may have left no time to meet them again
	outcomes   []outcome         // of each request of the last batch
	beside     bool              // the batch is probes or growing sizes, which a baseline keeps beside the list
	remarks    []string          // of the plan, for the verdict
}

// An outcome is what a plan may know of a request that it gave.
type outcome struct {
	status layout.Status
	failed bool
}

// ListPlan is those of some requests that the target takes as an encoder, or one shard of them.
func ListPlan(requests []layout.Request, shard *report.Shard) Plan {
	return func(t *Target) iter.Seq[[]layout.Request] {
		var owned []layout.Request
		n := int64(0)
		for _, r := range requests {
			if r.Op == layout.Decode || !subject.Takes(t.Subject, r) {
				continue
			}
			if shard.Owns(n) {
				owned = append(owned, r)
			}
			n++
		}
		return slices.Values([][]layout.Request{owned})
	}
}

// DefaultPlan is the default check, or one shard of it. It learns what the target takes, asks
// the paddings and layouts that follow from that, and ends with each series of growing sizes.
func DefaultPlan(modes []oracle.Mode, shard *report.Shard) Plan {
	return func(t *Target) iter.Seq[[]layout.Request] {
		if t.IsLinker() {
			return linkPlan(t, modes, shard)
		}
		return func(yield func([]layout.Request) bool) {
			(&defaultCheck{Target: t, shard: shard, yield: yield}).run(modes)
		}
	}
}

// A defaultCheck is DefaultPlan at work on one target.
type defaultCheck struct {
	*Target
	shard *report.Shard
	yield func([]layout.Request) bool

	ended    bool          // the checker wants no more
	quickest time.Duration // the least work of any batch, which is about what it takes to start the target
}

func (c *defaultCheck) run(modes []oracle.Mode) {
	repertoires := gen.Learn(modes, c.askProbes)
	withLayouts := slices.DeleteFunc(slices.Clone(repertoires), func(r *gen.Repertoire) bool { return !r.Answers(layout.Layout) })
	// The first mode's layouts are written on another core while the paddings are asked. To hold those of all modes would take too much memory.
	firstList := make(chan []layout.Request, 1)
	if len(withLayouts) > 0 {
		go func() { firstList <- withLayouts[0].Layouts(c.Depth) }()
	}
	for _, batch := range gen.Paddings(repertoires, c.owns) {
		c.ask(batch)
	}
	// Layouts come last: they are the likeliest to hang, and a function that hangs is asked nothing more.
	var widest oracle.Mode
	for i, r := range withLayouts {
		var list []layout.Request
		switch {
		case c.ended:
			return
		case i == 0:
			list = <-firstList
		default:
			list = r.Layouts(c.Depth)
		}
		c.ask(slices.DeleteFunc(list, func(request layout.Request) bool { return !c.Asks(request) }))
		widest = max(widest, r.Mode)
	}
	if c.Depth != gen.Full {
		return
	}
	c.beside = true
	for _, r := range repertoires {
		// The last two sizes take most of the time, and an assembler's tables mostly serve all its modes. So only one mode gets those.
		spared := 2
		if r.Mode == widest {
			spared = 0
		}
		for _, series := range r.Series(spared) {
			c.grow(series, r.Mode)
		}
	}
}

// owns reports whether a request is for this target and shard. All the layouts go to one
// shard, since the cause of a fault is found from the least layout that fails.
func (c *defaultCheck) owns(r layout.Request) bool {
	if r.Op == layout.Layout {
		return c.shard.Owns(int64(report.Hash(c.Name()))) && c.Asks(r)
	}
	return c.shard.Owns(gen.HashOf(&r)/128) && c.Asks(r)
}

// ask has a batch judged. It returns how much longer the target worked than on its quickest batch.
func (c *defaultCheck) ask(batch []layout.Request) time.Duration {
	if c.ended || len(batch) == 0 {
		return 0
	}
	before := c.work()
	c.ended = !c.yield(batch)
	spent := c.work() - before
	if c.quickest == 0 || spent < c.quickest {
		c.quickest = spent
	}
	return spent - c.quickest
}

// work is the CPU time of the target so far. Unlike the clock, that does not depend on the machine's load.
func (c *defaultCheck) work() time.Duration {
	if timed, ok := c.Subject.(subject.Timed); ok {
		return timed.Work()
	}
	return 0
}

// askProbes has the probes of this shard judged like any case. Of the others it asks the paddings, which every shard draws.
func (c *defaultCheck) askProbes(probes []layout.Request) []gen.Answer {
	answers := slices.Repeat([]gen.Answer{gen.NotAsked}, len(probes))
	var own, others []int
	for i, r := range probes {
		if c.owns(r) {
			own = append(own, i)
		} else if r.Op != layout.Layout {
			others = append(others, i)
		}
	}
	c.beside = true
	c.ask(pick(probes, own))
	c.beside = false
	if c.ended {
		return nil
	}
	for n, i := range own {
		answers[i] = answerOf(c.outcomes[n].status)
	}
	for n, answer := range c.probe(pick(probes, others)) {
		answers[others[n]] = answer
	}
	return answers
}

func pick(requests []layout.Request, indexes []int) []layout.Request {
	picked := make([]layout.Request, len(indexes))
	for n, i := range indexes {
		picked[n] = requests[i]
	}
	return picked
}

func answerOf(status layout.Status) gen.Answer {
	if status == layout.Skip {
		return gen.Skipped
	}
	return gen.Taken
}

// Prober returns a way to ask the target for gen.Learn, without judging. If the target cannot be asked,
// it seems to take everything, so that the check which follows meets the same error and reports it.
func (t *Target) Prober(ctx context.Context) gen.Prober {
	return func(probes []layout.Request) []gen.Answer {
		answers := make([]gen.Answer, len(probes))
		var asked []int
		for i, r := range probes {
			if t.Asks(r) {
				asked = append(asked, i)
			} else {
				answers[i] = gen.NotAsked
			}
		}
		if asked == nil {
			return answers
		}
		replies, err := t.Ask(ctx, pick(probes, asked))
		for _, reply := range replies {
			if reply.Status == layout.Hang && reply.Witness != nil {
				t.hungProbes = append(t.hungProbes, reply.Witness)
			}
		}
		if err == nil {
			for n, i := range asked {
				answers[i] = answerOf(replies[n].Status)
			}
		}
		return answers
	}
}

// slowStep is the work on one size after which a series stops. If the work goes by the square of the
// size, the next would take four times as long, and the one after that would look like a hang.
// Ordinary targets need a small part of it, so the limit decides nothing for them.
const slowStep = time.Second

// grow asks the sizes of a series in order, and remarks on those that it leaves out. After a
// failure it stops without a remark, as the larger ones would only show the same at more cost.
func (c *defaultCheck) grow(series gen.Series, mode oracle.Mode) {
	slow := false
	for size, request := range series.Steps {
		why := ""
		switch {
		case c.ended:
			return
		case slow:
			why = "is slow"
		case !c.Asks(request):
			why = "skips more"
		default:
			slow = c.ask([]layout.Request{request}) > slowStep
			if c.ended || c.outcomes[0].failed || c.outcomes[0].status == layout.Unasked {
				return
			}
			if c.outcomes[0].status == layout.Skip {
				why = "skips more"
			}
		}
		if why != "" {
			remark := fmt.Sprintf("%s, %d-bit: sizes stopped at %d %s, as the target %s.", c.Name(), mode, size/2, series.Unit, why)
			c.remarks = append(c.remarks, remark)
			return
		}
	}
}

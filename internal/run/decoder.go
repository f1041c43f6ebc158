package run

import (
	"context"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Decoder seats a target in the panel, which judges its answers to decode.
// A skip, an error, a crash or a hang is no answer: that goes to a Checker, as
// for any other operation. Workers may share one, and take turns on the target.
type Decoder struct {
	ctx    context.Context
	target Target

	mu      sync.Mutex
	checker *Checker
	seen    map[layout.Key]oracle.Result // in experiments, which ask much again
	hang    *trial                       // the last
}

// mostSeen keeps the memory of a long campaign flat.
const mostSeen = 1 << 18

// NewDecoder returns a decoder that asks the target until ctx ends.
func NewDecoder(ctx context.Context, target Target) *Decoder {
	target.Shrink, target.Wants = true, nil
	return &Decoder{ctx: ctx, target: target, checker: NewChecker(target, panel.New(nil, nil)), seen: map[layout.Key]oracle.Result{}}
}

// Probe returns the modes in which the target does not skip a few requests. That costs
// an encoder one start. Those of the other modes count, in the first shard, as skipped.
func (d *Decoder) Probe(modes []oracle.Mode, shard *report.Shard) (answered []oracle.Mode, err error) {
	var requests []layout.Request
	for _, mode := range modes {
		requests = append(requests, gen.DecodeProbes(mode)...)
	}
	replies, err := d.ask(requests)
	for i, reply := range replies {
		if reply.Status != layout.Skip && !slices.Contains(answered, requests[i].Mode) {
			answered = append(answered, requests[i].Mode)
		}
	}
	for i := range replies {
		if shard.Owns(0) && !slices.Contains(answered, requests[i].Mode) {
			d.checker.count(&trial{Request: requests[i], reply: replies[i]})
		}
	}
	return answered, err
}

func (d *Decoder) ask(requests []layout.Request) ([]layout.Reply, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	replies, err := d.target.Ask(d.ctx, requests)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(replies, func(r layout.Reply) bool { return r.Status == layout.Hang }); i >= 0 {
		d.hang = &trial{Request: requests[i], reply: replies[i]}
	}
	return replies, nil
}

// Respond answers a batch of cases, and counts those on which it abstains.
func (d *Decoder) Respond(batch oracle.Batch, out []oracle.Result) error {
	requests := requestsOf(batch)
	d.mu.Lock()
	defer d.mu.Unlock()
	replies, err := d.ask(requests)
	for i := range replies {
		if out[i] = resultOf(&replies[i]); out[i].Status == oracle.Abstained || replies[i].Exit != layout.NoFailure {
			out[i] = oracle.Result{}
			d.count(trial{Request: requests[i], reply: replies[i]})
		}
	}
	return err
}

func (d *Decoder) count(t trial) {
	if t.reply.Status != layout.Skip || t.reply.Exit != layout.NoFailure {
		t.violation = d.checker.judge.Reply(t.Request, t.reply)
	}
	d.checker.count(&t)
}

// Judge answers an experiment. One input is always asked anew, and alone. After Ctrl-C it abstains.
func (d *Decoder) Judge(batch oracle.Batch, out []oracle.Result) error {
	requests := requestsOf(batch)
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.seen) > mostSeen {
		clear(d.seen)
	}
	fresh := slices.DeleteFunc(slices.Clone(requests), func(r layout.Request) bool {
		_, seen := d.seen[r.Key()]
		return r.Code == "" || seen && len(requests) > 1
	})
	replies, err := d.ask(fresh)
	for i := range replies {
		d.seen[fresh[i].Key()] = resultOf(&replies[i])
	}
	for i, r := range requests {
		out[i] = d.seen[r.Key()]
	}
	if d.ctx.Err() != nil {
		return nil
	}
	return err
}

// requestsOf makes one string for the code of all the requests.
func requestsOf(batch oracle.Batch) []layout.Request {
	all := make([]byte, 0, oracle.MaxLength*len(batch.Inputs))
	for i := range batch.Inputs {
		all = append(all, batch.Inputs[i].Code()...)
	}
	requests, rest := make([]layout.Request, len(batch.Inputs)), string(all)
	for i := range requests {
		n := batch.Inputs[i].Len
		requests[i], rest = layout.Request{Op: layout.Decode, Mode: batch.Mode, Code: rest[:n]}, rest[n:]
	}
	return requests
}

func resultOf(reply *layout.Reply) oracle.Result {
	r := oracle.Result{Status: oracle.Accepted, Length: reply.Length}
	switch reply.Status {
	case layout.Sized:
	case layout.Inert:
		r.Class = oracle.Nop
	case layout.Active:
		r.Class = oracle.Other
	case layout.Invalid:
		r.Status = oracle.Refused
	default:
		r.Status = oracle.Abstained
	}
	return r
}

// Cite gives a finding of the panel its request, and the command that repeats it.
func (d *Decoder) Cite(f *report.Finding, witness []byte, rightAlone bool) {
	f.Request = string(layout.AppendRequest(nil, layout.NewDecode(f.Mode, witness)))
	if d.target.cite(f); rightAlone {
		d.target.needsHistory(f)
	}
}

// Drain returns what has been counted here since the last call. Its Cases are for the caller to set.
func (d *Decoder) Drain() (*report.Report, error) {
	r, err := d.checker.Report(d.ctx)
	if err == nil && d.hang != nil && len(r.Findings) == 0 && r.Dropped() > 0 {
		// Experiments used up the hangs that are waited out. Cases must not be dropped without a finding.
		d.count(*d.hang)
		r, err = d.checker.Report(d.ctx)
	}
	if err != nil && d.ctx.Err() != nil { // now it will not ask
		r, err = d.checker.Report(d.ctx)
	}
	if err != nil {
		return nil, err
	}
	r.Cases, d.checker = 0, NewChecker(d.target, panel.New(nil, nil))
	return r, nil
}

// Info names the target.
func (d *Decoder) Info() oracle.Info { return oracle.Info{Name: d.target.Name(), Role: oracle.Decoder} }

// Describe has no words: the protocol carries none.
func (*Decoder) Describe(oracle.Mode, []byte) string { return "" }

// Close does nothing: a target ends with each batch.
func (*Decoder) Close() error { return nil }

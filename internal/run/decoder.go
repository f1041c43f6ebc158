package run

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A Decoder seats a target in the panel, which judges its answers to decode.
// A skip, an error, a crash or a hang is no answer: that goes to a Checker, as
// for any other operation. Workers may share one, and take turns on the target.
type Decoder struct {
	ctx    context.Context
	target Target

	mu      sync.Mutex
	checker *Checker
	seen    map[experiment]oracle.Result // since experiments ask much again
	ordered orderedBatch                 // that the cases come from, once it has requests
}

// An experiment is one input. Its answer in a batch of its own is kept apart, since a target may keep state.
type experiment struct {
	oracle.Input
	mode  oracle.Mode
	alone bool
}

// mostSeen keeps the memory of a long campaign flat.
const mostSeen = 1 << 18

// NewDecoder returns a decoder that asks the target until ctx ends.
func NewDecoder(ctx context.Context, target Target) *Decoder {
	target.Shrink, target.Wants = true, nil
	return &Decoder{ctx: ctx, target: target, checker: NewChecker(target, panel.New(nil, nil)), seen: map[experiment]oracle.Result{}}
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

// ask gives a reply to each request. One that the target is not held to counts as skipped, and is not sent.
func (d *Decoder) ask(requests []layout.Request) ([]layout.Reply, error) {
	if !d.target.ValidOnly {
		return d.send(requests)
	}
	replies := make([]layout.Reply, len(requests))
	var valid []layout.Request
	var places []int
	for i, request := range requests {
		replies[i].Status = layout.Skip
		if runsEverywhere([]byte(request.Code), request.Mode) {
			valid, places = append(valid, request), append(places, i)
		}
	}
	given, err := d.send(valid)
	if err != nil {
		return nil, err
	}
	for n, i := range places {
		replies[i] = given[n]
	}
	return replies, nil
}

// runsEverywhere reports whether the model knows of no CPU on which an instruction faults on decoding.
func runsEverywhere(code []byte, mode oracle.Mode) bool {
	inst := model.Decode(code, mode)
	first, second := inst.Verdict(code).Answers()
	isUndefined := inst.Is(1, 0x0b) || inst.Is(1, 0xb9) || inst.Is(1, 0xff) // UD2, UD1 and UD0
	return first.Length > 0 && second.Length > 0 && !isUndefined && !inst.NeedsAPX()
}

func (d *Decoder) send(requests []layout.Request) ([]layout.Reply, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	return d.target.Ask(d.ctx, requests)
}

// Respond answers a batch of cases, and counts those on which it abstains.
func (d *Decoder) Respond(batch oracle.Batch, out []oracle.Result) error {
	requests := requestsOf(batch)
	d.mu.Lock()
	defer d.mu.Unlock()
	ask := d.ask
	if d.ordered.requests != nil {
		ask = d.askOrdered
	}
	replies, err := ask(requests)
	for i := range replies {
		out[i] = resultOf(&replies[i])
		if out[i].Status == oracle.Abstained || replies[i].Exit != layout.NoFailure {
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

// Judge answers a batch of experiments. Only a skip abstains: any other lack of an answer is given as a crash.
func (d *Decoder) Judge(batch oracle.Batch, out []oracle.Result) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.seen) > mostSeen {
		clear(d.seen)
	}
	keyOf := func(input oracle.Input) experiment { return experiment{input, batch.Mode, len(batch.Inputs) == 1} }
	fresh := oracle.Batch{Mode: batch.Mode}
	for _, input := range batch.Inputs {
		if _, seen := d.seen[keyOf(input)]; !seen {
			fresh.Inputs = append(fresh.Inputs, input)
		}
	}
	replies, err := d.ask(requestsOf(fresh))
	if err != nil || d.ctx.Err() != nil { // An experiment that was cut short shows nothing.
		return cmp.Or(err, d.ctx.Err())
	}
	for i := range replies {
		result := resultOf(&replies[i])
		if result.Status == oracle.Abstained && replies[i].Status != layout.Skip {
			result.Status = oracle.Crashed
		}
		d.seen[keyOf(fresh.Inputs[i])] = result
	}
	for i, input := range batch.Inputs {
		out[i] = d.seen[keyOf(input)]
	}
	return nil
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
func (d *Decoder) Cite(f *report.Finding, witness []byte) {
	f.Request = string(layout.AppendRequest(nil, layout.NewDecode(f.Mode, witness)))
	d.target.cite(f)
}

// CiteHistory is Cite for a witness that gets a wrong answer only after some of the inputs before it. It finds out which.
func (d *Decoder) CiteHistory(f *report.Finding, before []oracle.Input, witness []byte, wrong oracle.Result) {
	d.Cite(f, witness)
	d.mu.Lock()
	defer d.mu.Unlock()
	earlier := requestsOf(oracle.Batch{Mode: f.Mode, Inputs: before})
	if at := d.ordered.index(f.Mode, witness, wrong); at >= 0 {
		earlier = d.ordered.requests[:at]
	}
	after, unshrunk := shrinkHistory(d.ctx, &d.target, earlier, layout.NewDecode(f.Mode, witness), func(reply layout.Reply) bool { return resultOf(&reply) == wrong })
	d.target.citeAfter(f, after)
	f.Unshrunk = unshrunk
}

// Drain returns what has been counted here since the last call. Its Cases are for the caller to set.
func (d *Decoder) Drain() (*report.Report, error) {
	r, err := d.checker.Report(d.ctx)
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

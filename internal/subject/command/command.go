// Package command asks an encoder that is a separate program, through the target protocol.
package command

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

const defaultTimeout = 10 * time.Second

// Bounds on the work that a failing target causes. Past them requests stay Unasked.
const (
	// maxPenalty is for one operation and mode in one Ask, so that a broken
	// operation does not keep the others from being checked.
	maxPenalty   = 48
	crashPenalty = 1
	hangPenalty  = 16

	maxStarts = 1000 // in one Ask
	maxHangs  = 6    // that are waited out, in the life of the subject
)

type program struct {
	name, command string
	timeout       time.Duration

	answered bool          // it has replied to something
	stays    bool          // it does not exit when its input ends
	quickest time.Duration // the least quiet of a run with every reply: about the time that it takes to start
	window   int           // how many requests a run gets, if it is too slow for all
	starts   int           // in this Ask
	hangs    int
	last     *run
	hung     map[layout.Request]layout.Reply // requests that hang it alone, and need not be waited out again
}

// New returns the named subject that the shell starts with command. Timeout is how
// long it may take over one request, or zero for the default.
func New(name, command string, timeout time.Duration) subject.Subject {
	return &program{
		name:    name,
		command: command,
		timeout: cmp.Or(timeout, defaultTimeout),
		window:  math.MaxInt / 2,
		hung:    map[layout.Request]layout.Reply{},
	}
}

func (p *program) Name() string { return p.name }

// Diagnosis gives the end of what the program last wrote to standard error.
func (p *program) Diagnosis() string {
	if p.last == nil {
		return ""
	}
	return p.last.diagnosis()
}

// kind is the requests that are given up together.
type kind struct {
	op   layout.Op
	mode oracle.Mode
}

func (p *program) Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	replies := unasked(len(requests))
	penalties := map[kind]int{}
	settled := func(i int) bool {
		if reply, ok := p.hung[requests[i]]; ok {
			replies[i] = reply
		}
		return replies[i].Status != layout.Unasked || penalties[kind{requests[i].Op, requests[i].Mode}] >= maxPenalty
	}
	pending := make([]int, 0, len(requests))
	for i := range requests {
		if !settled(i) {
			pending = append(pending, i)
		}
	}
	for p.starts = 0; len(pending) > 0 && p.starts < maxStarts; {
		indexes := pending[:min(len(pending), p.window)]
		b := &batch{program: p, requests: make([]layout.Request, len(indexes)), replies: unasked(len(indexes)), culprit: -1}
		for i, index := range indexes {
			b.requests[i] = requests[index]
		}
		starts := p.starts
		if err := b.ask(ctx); err != nil {
			return nil, err
		}
		for i, index := range indexes {
			replies[index] = b.replies[i]
		}
		if b.culprit < 0 {
			p.starts = starts // a slow target is started as often as it needs
		} else {
			request := b.requests[b.culprit]
			penalties[kind{request.Op, request.Mode}] += penalty(b.replies[b.culprit].Status)
		}
		pending = slices.DeleteFunc(pending, settled)
	}
	return replies, nil
}

func penalty(status layout.Status) int {
	switch status {
	case layout.Unasked:
		return maxPenalty
	case layout.Hang:
		return hangPenalty
	}
	return crashPenalty
}

// greet tells an encoder that fails on its first request from a command that is no encoder, by asking it others.
func (p *program) greet(ctx context.Context, requests []layout.Request, failed *run) error {
	others := []layout.Request{{Op: layout.Nop, Mode: requests[0].Mode, Length: 1}, requests[len(requests)-1]}
	if !failed.silent { // these cost no waiting
		others = append(others, requests[len(requests)/2], requests[len(requests)/4], requests[0])
	}
	for _, request := range others {
		r, err := p.run(ctx, []layout.Request{request}, p.timeout)
		if err != nil {
			return err
		}
		if p.answered {
			p.quickest = r.quiet
			return nil
		}
	}
	what := "it ended with " + failed.status.String()
	if failed.silent {
		what = fmt.Sprintf("it was silent for %v", p.timeout)
	}
	if failed.partial != "" {
		what += " after writing " + quote(failed.partial) + " with no line end"
	}
	return fmt.Errorf("%q replied to no request: %s%s", p.command, what, failed.diagnosis())
}

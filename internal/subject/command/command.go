// Package command asks an encoder or decoder that is a separate program, through the target protocol.
package command

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
)

const maxHangs = 6 // that are waited out, in the life of the subject

// A fault of a decoder shows on thousands of requests, of several kinds, and each search repeats a long batch.
const maxDecoderHangs, decoderSeverity = 2, 12

type program struct {
	name, command   string
	worker, decoder proc.Worker[layout.Request, layout.Reply]

	answered   bool // it has replied to something
	stays      bool // it does not exit when its input ends
	stderr     string
	hasLayouts *bool // once that has been asked
}

// New returns the named subject that the shell starts with command. Timeout is how
// long it may take over one request, or zero for the default.
func New(name, command string, timeout time.Duration) subject.Subject {
	worker := proc.Worker[layout.Request, layout.Reply]{Timeout: cmp.Or(timeout, subject.DefaultTimeout), Hangs: maxHangs, Stateful: true, Kind: subject.Kind}
	decoder := worker
	decoder.Hangs, decoder.Severity = maxDecoderHangs, decoderSeverity
	return &program{name: name, command: command, worker: worker, decoder: decoder}
}

func (p *program) Name() string { return p.name }

// Diagnosis gives the end of what the program last wrote to standard error.
func (p *program) Diagnosis() string { return diagnosis(p.stderr) }

func diagnosis(stderr string) string { return proc.Indented("its standard error ends:", stderr) }

func (p *program) AskHastily(ctx context.Context, requests []layout.Request, once bool) ([]layout.Reply, error) {
	p.worker.Haste = subject.Haste(once)
	defer func() { p.worker.Haste = proc.Haste[layout.Request]{} }()
	return p.Ask(ctx, requests)
}

func (p *program) ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	worker := &p.worker
	if len(requests) > 0 && requests[0].Op == layout.Decode {
		worker = &p.decoder
	}
	answers, err := worker.Ask(ctx, requests, func(ctx context.Context, requests []layout.Request, patience time.Duration) (proc.Life[layout.Reply], error) {
		r, err := p.run(ctx, requests, patience)
		if err == nil && !p.answered {
			err = p.greet(ctx, requests, r)
		}
		return r.Life, err
	})
	return subject.Replies(answers), err
}

// greet tells an encoder that fails on its first request from a command that is no encoder, by asking it others.
func (p *program) greet(ctx context.Context, requests []layout.Request, failed *run) error {
	others := []layout.Request{{Op: layout.Nop, Mode: requests[0].Mode, Length: 1}, requests[len(requests)-1]}
	what := fmt.Sprintf("it was silent for %v", p.worker.Timeout)
	if !failed.Silent { // these cost no waiting
		others = append(others, requests[len(requests)/2], requests[len(requests)/4], requests[0])
		what = "it ended with " + failed.Status.String()
	}
	for _, request := range others {
		if _, err := p.run(ctx, []layout.Request{request}, p.worker.Timeout); err != nil || p.answered {
			return err
		}
	}
	if len(failed.line) > 0 {
		what += " after writing " + quote(string(failed.line)) + " with no line end"
	}
	return fmt.Errorf("%q replied to no request: %s%s", p.command, what, diagnosis(failed.stderr.String()))
}

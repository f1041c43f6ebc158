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
	"github.com/nopdiff/nopdiff/oracle"
)

type program struct {
	*subject.Worker
	name, command string

	answered   bool // it has replied to something
	stays      bool // it does not exit when its input ends
	stderr     string
	hasLayouts *bool // once that has been asked
}

// New returns the named subject that the shell starts with command. Timeout is how
// long it may take over one request, or zero for the default.
func New(name, command string, timeout time.Duration) subject.Subject {
	p := &program{name: name, command: command}
	p.Worker = subject.NewWorker(cmp.Or(timeout, subject.DefaultTimeout), p.canRead)
	return p
}

func (p *program) Name() string { return p.name }

// Diagnosis gives the end of what the program last wrote to standard error.
func (p *program) Diagnosis() string { return diagnosis(p.stderr) }

func diagnosis(stderr string) string { return proc.Indented("its standard error ends:", stderr) }

func (p *program) ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error) {
	return p.Worker.Ask(ctx, requests, func(ctx context.Context, requests []layout.Request, patience time.Duration) (subject.Life, error) {
		r, err := p.run(ctx, requests, patience)
		if err == nil && !p.answered {
			err = p.greet(ctx, requests, r)
		}
		return r.Life, err
	})
}

// greet tells an encoder that fails on its first request from a command that is no encoder, by asking it others.
func (p *program) greet(ctx context.Context, requests []layout.Request, failed *run) error {
	others := []layout.Request{{Op: layout.Nop, Mode: requests[0].Mode, Length: 1}, requests[len(requests)-1]}
	what := fmt.Sprintf("it was silent for %v", p.Timeout)
	if !failed.Silent { // these cost no waiting
		others = append(others, requests[len(requests)/2], requests[len(requests)/4], requests[0],
			layout.Request{Op: layout.Nop, Mode: oracle.Mode64}, layout.Request{Op: layout.IACAStart, Mode: oracle.Mode64})
		what = "it ended with " + failed.Status.String()
	}
	for _, request := range others {
		if _, err := p.run(ctx, []layout.Request{request}, p.Timeout); err != nil || p.answered {
			return err
		}
	}
	if failed.flaw != nil {
		return p.misspeaks(failed)
	}
	if failed.line.Len() > 0 {
		what += " after writing " + quote(failed.line.String()) + " with no line end"
	}
	return fmt.Errorf("%q replied to no request: %s%s", p.command, what, diagnosis(failed.stderr.String()))
}

func (p *program) misspeaks(r *run) error {
	return fmt.Errorf("%q does not speak the protocol: %w%s", p.command, r.flaw, diagnosis(r.stderr.String()))
}

package command

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
)

// spareBytes is how much the replies of a run may hold beyond twice what was asked for.
const spareBytes = 64 << 20

// usualLine is long enough for most requests.
const usualLine = 48

// A run is one life of the target, and reads its output. The ID of a request is its index plus one.
type run struct {
	proc.Life[layout.Reply]
	requests []layout.Request
	replies  []layout.Reply // that Answers point to
	missing  int
	room     int    // for more bytes of replies
	line     []byte // that has no end yet
	progress chan struct{}
	abort    context.CancelCauseFunc
	stderr   proc.Tail
}

// run starts the target on the requests, and kills it if it sends no reply for as long as patience.
func (p *program) run(parent context.Context, requests []layout.Request, patience time.Duration) (*run, error) {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	r := &run{requests: requests, replies: make([]layout.Reply, len(requests)), missing: len(requests), room: spareBytes, progress: make(chan struct{}, 1), abort: abort}
	r.Answers = make([]*layout.Reply, len(requests))
	r.Blame = func(fault proc.Fault, given *layout.Reply) layout.Reply {
		return r.blame(fault, given, p.worker.Timeout)
	}
	input := make([]byte, 0, usualLine*len(requests))
	for i, request := range requests {
		input = append(strconv.AppendInt(input, int64(i+1), 10), ' ')
		input = append(layout.AppendRequest(input, request), '\n')
		r.room += 2 * (request.Length + request.Boundary)
	}
	cmd := proc.Shell(p.command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), r, &r.stderr

	// A sanitizer takes its time over a report at exit. A target that never leaves is waited for once.
	watch := proc.Watch{Patience: patience, Progress: r.progress, Leave: p.worker.Timeout}
	if patience < p.worker.Timeout {
		watch.Work = patience
	}
	if p.stays {
		watch.Leave = proc.Grace
	}
	var err error
	r.End, err = proc.Run(ctx, cmd, watch)
	if err == nil && r.missing == 1 && !r.Silent && r.Status == 0 {
		// Only here may a line with no end be whole. If it is no reply, it was cut short.
		_ = r.record(layout.Trim(string(r.line)))
	}
	p.stays, p.answered, p.stderr = p.stays || r.Stayed, p.answered || r.missing < len(requests), r.stderr.String()
	if err != nil && parent.Err() == nil {
		return r, fmt.Errorf("%q %w%s", p.command, err, p.Diagnosis())
	}
	return r, parent.Err()
}

// Write takes the replies in a piece of the target's output.
func (r *run) Write(data []byte) (int, error) {
	before := r.missing
	for piece := range strings.Lines(string(data)) {
		if err := r.take(piece); err != nil {
			r.abort(fmt.Errorf("does not speak the protocol: %w", err))
			return 0, err
		}
	}
	switch {
	case r.missing == before:
	case r.missing == 0:
		close(r.progress)
	case len(r.progress) == 0:
		r.progress <- struct{}{}
	}
	return len(data), nil
}

// take adds to the current line, and records it if it is whole and not blank.
func (r *run) take(piece string) error {
	if len(r.line)+len(piece) > layout.MaxLine {
		return fmt.Errorf("a line is longer than %d bytes: %s", layout.MaxLine, quote(string(r.line)+piece))
	}
	if piece[len(piece)-1] != '\n' {
		r.line = append(r.line, piece...)
		return nil
	}
	if len(r.line) > 0 {
		piece, r.line = string(r.line)+piece, r.line[:0]
	}
	line := layout.Trim(piece)
	if line == "" {
		return nil
	}
	if err := r.record(line); err != nil {
		return fmt.Errorf("it wrote %s: %w", quote(line), err)
	}
	return nil
}

func (r *run) record(line string) error {
	id, text, err := layout.CutID(line)
	if err != nil {
		return err
	}
	if id == 0 || id > uint64(len(r.Answers)) {
		return fmt.Errorf("no request has the ID %d", id)
	}
	reply, err := layout.ParseReply(r.requests[id-1].Op, text)
	switch {
	case err != nil:
		return err
	case r.Answers[id-1] != nil:
		return fmt.Errorf("request %d already has a reply", id)
	}
	if r.room -= len(reply.Code) + len(reply.Text); r.room < 0 {
		return fmt.Errorf("the replies hold over %d MiB more than was asked for", spareBytes>>20)
	}
	r.replies[id-1], r.Answers[id-1] = reply, &r.replies[id-1]
	r.missing--
	return nil
}

// blame words a fault of this run. A reply that came before a failure at exit stands, and is judged too.
func (r *run) blame(fault proc.Fault, given *layout.Reply, timeout time.Duration) layout.Reply {
	reply, what := layout.Reply{Status: layout.Crash}, r.Status.String()
	if r.Status == 0 {
		what = "it ended without a reply"
	}
	switch fault {
	case proc.Hangs:
		reply.Status, what = layout.Hang, fmt.Sprintf("no reply in %v", timeout)
	case proc.DiedOnce:
		what += "; this did not happen again, so another request may be the cause"
	case proc.FailsAfter, proc.FailsAlways:
		reply, what = *given, given.Text+"\n"+what+" after its reply"
		if reply.Exit = layout.FailsAfter; fault == proc.FailsAlways {
			reply.Exit = layout.FailsAlways
		}
	}
	reply.Text = strings.TrimSpace(what + "\n" + r.stderr.String())
	return reply
}

// quote shows the start of a line.
func quote(line string) string {
	const shown = 100
	if len(line) > shown {
		return strconv.Quote(line[:shown]) + "..."
	}
	return strconv.Quote(line)
}

package command

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
)

// spareBytes is how much the replies of a run may hold beyond twice what was asked for.
const spareBytes = 64 << 20

// usualLine is long enough for most requests.
const usualLine = 48

// A run is one life of the target, and reads its output. The ID of a request is its index plus one.
type run struct {
	subject.Life
	requests []layout.Request
	replies  []layout.Reply // that Answers point to
	missing  int
	room     int          // for more bytes of replies
	line     bytes.Buffer // that has no end yet
	progress chan struct{}
	abort    context.CancelCauseFunc
	stderr   proc.Tail

	// A line that is no reply is a flaw of protocol, unless the target then dies: it may print an assertion there.
	flaw  error
	stray proc.Tail // all the output from that line on
}

// run starts the target on the requests, and kills it if it sends no reply for as long as patience.
func (p *program) run(parent context.Context, requests []layout.Request, patience time.Duration) (*run, error) {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	r := &run{requests: requests, replies: make([]layout.Reply, len(requests)), missing: len(requests), room: spareBytes, progress: make(chan struct{}, 1), abort: abort}
	r.Answers = make([]*layout.Reply, len(requests))
	input := bytes.NewBuffer(make([]byte, 0, usualLine*len(requests)))
	for i, request := range requests {
		line := append(strconv.AppendInt(input.AvailableBuffer(), int64(i+1), 10), ' ')
		input.Write(append(layout.AppendRequest(line, request), '\n'))
		r.room += 2 * (request.Length + request.Boundary)
	}
	cmd := proc.Shell(p.command)
	// The words of a crash are its cause, so they must not be translated. The rest of the locale is the user's.
	cmd.Env = append(cmd.Environ(), "LANGUAGE=C")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, r, &r.stderr

	// A sanitizer takes its time over a report at exit. A target that never leaves is waited for once.
	watch := proc.Watch{Patience: patience, Progress: r.progress, Leave: p.Timeout}
	if p.stays {
		watch.Leave = proc.Grace
	}
	if p.stays && len(requests) == 0 {
		close(r.progress)
	}
	var err error
	r.End, err = proc.Run(ctx, cmd, watch)
	if parent.Err() == nil { // Otherwise we may have cut that line short.
		r.takeLastLine()
	}
	r.findFault(p.Timeout)
	p.stays = p.stays || r.Stayed
	p.answered = p.answered || r.missing < len(requests)
	p.stderr = r.stderr.String()
	switch {
	case parent.Err() != nil:
		return r, parent.Err()
	case r.flaw != nil && (err != nil || !r.died()):
		return r, p.misspeaks(r)
	case err != nil:
		return r, fmt.Errorf("%q %w%s", p.command, err, p.Diagnosis())
	}
	return r, nil
}

// died reports whether a signal ended the target, or it gave up with requests unanswered.
func (r *run) died() bool { return r.Status.Signaled() || r.Status != 0 && r.missing > 0 }

// findFault says how the target failed, if it did.
func (r *run) findFault(timeout time.Duration) {
	var how string
	switch {
	case r.Silent:
		r.Fault, how = proc.Hangs, fmt.Sprintf("no reply in %v", timeout)
	case r.Status != 0 && r.missing == 0:
		r.Fault, how = proc.Dies, r.Status.String()+" after its reply"
	case r.Status != 0:
		r.Fault, how = proc.Dies, r.Status.String()
	case r.missing > 0:
		r.Fault, how = proc.Dies, proc.EndedEarly
	default:
		return
	}
	r.Words = strings.Join(slices.DeleteFunc([]string{how, r.stderr.LastWords(), r.stray.LastWords()}, func(s string) bool { return s == "" }), "\n")
}

// Write takes the replies in a piece of the target's output.
func (r *run) Write(data []byte) (int, error) {
	before := r.missing
	for piece := range bytes.Lines(data) {
		if r.flaw == nil {
			r.flaw = r.take(piece)
		}
		if r.flaw != nil {
			r.takeStray(piece)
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

// takeStray keeps output that is no reply. A target that goes on writing is not dying, so it is stopped.
func (r *run) takeStray(piece []byte) {
	const mostStray = 64 << 10
	_, _ = r.line.WriteTo(&r.stray)
	_, _ = r.stray.Write(piece)
	r.room = min(r.room, mostStray) - len(piece)
	if r.room < 0 {
		r.abort(r.flaw)
	}
}

// takeLastLine reads output with no line end. That is a whole reply only if it is the last one of a target that ended well.
func (r *run) takeLastLine() {
	line := layout.Trim(r.line.String())
	if r.missing == 1 && !r.Silent && r.Status == 0 {
		_ = r.record(line) // if it is no reply, it was cut short
	} else if _, _, err := layout.CutID(line); err != nil {
		_, _ = r.stray.Write(r.line.Bytes())
	}
}

// take adds to the current line, and records it if it is whole and not blank.
func (r *run) take(piece []byte) error {
	if r.line.Len()+len(piece) > layout.MaxLine {
		return fmt.Errorf("a line is longer than %d bytes: %s", layout.MaxLine, quote(r.line.String()+string(piece)))
	}
	if piece[len(piece)-1] != '\n' {
		r.line.Write(piece)
		return nil
	}
	if line := layout.Trim(r.line.String() + string(piece)); line != "" {
		if err := r.record(line); err != nil {
			return fmt.Errorf("it wrote %s: %w", quote(line), err)
		}
	}
	r.line.Reset()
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
	r.room -= len(reply.Code) + len(reply.Text)
	if r.room < 0 {
		return fmt.Errorf("the replies hold over %d MiB more than was asked for", spareBytes>>20)
	}
	r.replies[id-1] = reply
	r.Answers[id-1] = &r.replies[id-1]
	r.missing--
	return nil
}

// quote shows the start of a line.
func quote(line string) string {
	const shown = 100
	if len(line) > shown {
		return strconv.Quote(line[:shown]) + "..."
	}
	return strconv.Quote(line)
}

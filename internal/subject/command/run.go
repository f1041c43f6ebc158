package command

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
)

const (
	bufferSize = 64 << 10
	// spareBytes is how much the replies of a run may hold beyond twice what was asked for.
	spareBytes = 64 << 20
)

// A run is one life of the target, on one batch. The ID of a request is its index plus one.
type run struct {
	replies []layout.Reply // Unasked where there was none
	missing int
	room    int    // for more bytes of replies
	partial string // a last line with no line end

	silent bool          // it was killed for its silence
	ended  bool          // it ended by itself
	status proc.Status   // if it ended
	quiet  time.Duration // the longest wait for a reply that came
	stderr proc.Tail
}

// failed reports whether the target died of a signal that was not ours, or exited with a failure.
func (r *run) failed() bool { return r.ended && r.status != 0 }

// run starts the target on the requests, and kills it if it sends no reply for as long as patience.
func (p *program) run(ctx context.Context, requests []layout.Request, patience time.Duration) (*run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &run{replies: unasked(len(requests)), missing: len(requests), room: spareBytes}
	for _, request := range requests {
		r.room += 2 * (request.Length + request.Boundary)
	}
	p.last = r
	cmd := proc.Shell(p.command)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, theirs, err := os.Pipe() // StdoutPipe would close when the target ends, read or not
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = theirs, &r.stderr
	process, err := proc.Start(cmd)
	theirs.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot start %q: %w", p.command, err)
	}
	p.starts++
	go send(stdin, requests)

	progress, read := make(chan struct{}, 1), make(chan error, 1)
	go func() { read <- r.receive(stdout, progress) }()
	// A sanitizer takes its time over a report at exit. A target that never leaves is waited for once.
	leave := p.timeout
	if p.stays {
		leave = proc.Grace
	}
	over, err := r.await(ctx, process, progress, read, patience, leave)
	p.stays = p.stays || err == nil && !r.ended && !r.silent
	r.status = process.Stop()
	if !over {
		// What it wrote before it was killed still counts, and may be no protocol.
		giveUp := time.AfterFunc(proc.Grace, func() { stdout.Close() })
		err = <-read
		giveUp.Stop()
	}
	if err == nil && r.missing == 1 && r.ended && r.status == 0 {
		// Only here may a line with no end be whole. If it is no reply, it was cut short.
		_ = r.take(r.partial)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%q does not speak the protocol: %w%s", p.command, err, r.diagnosis())
	case r.missing < len(requests):
		p.answered = true
	}
	return r, nil
}

// await waits until there is no more to learn from the target. It reports whether read has delivered.
func (r *run) await(ctx context.Context, process *proc.Process, progress <-chan struct{}, read <-chan error, patience, leave time.Duration) (over bool, err error) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	last := time.Now()
	for {
		select {
		case _, more := <-progress:
			r.quiet, last = max(r.quiet, time.Since(last)), time.Now()
			if !more { // all is answered, so it only has to leave
				progress, patience = nil, leave
			}
			timer.Reset(patience)
		case err = <-read:
			if over, read = true, nil; err != nil {
				return over, err
			}
		case <-process.Done():
			if r.ended = true; progress != nil {
				r.quiet = max(r.quiet, time.Since(last))
			}
			return over, nil
		case <-timer.C:
			r.silent = progress != nil
			return over, nil
		case <-ctx.Done():
			return over, nil
		}
	}
}

// send writes the requests and closes the target's input. A failed write shows as missing replies.
func send(stdin io.WriteCloser, requests []layout.Request) {
	defer stdin.Close()
	w := bufio.NewWriterSize(stdin, bufferSize)
	var line []byte
	for i, request := range requests {
		line = append(strconv.AppendInt(line[:0], int64(i+1), 10), ' ')
		line = append(layout.AppendRequest(line, request), '\n')
		if _, err := w.Write(line); err != nil {
			return
		}
	}
	_ = w.Flush()
}

// receive reads replies until the output ends. It signals each on progress, which it closes after the last.
func (r *run) receive(stdout io.Reader, progress chan<- struct{}) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(make([]byte, bufferSize), layout.MaxLine)
	searched := 0 // of the current line, so that a long one is searched once
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			end := searched + i
			searched = 0
			return end + 1, data[:end], nil
		}
		if searched = len(data); searched >= layout.MaxLine {
			return 0, nil, fmt.Errorf("a line is longer than %d bytes: %s", layout.MaxLine, quote(string(data)))
		}
		if atEOF {
			r.partial = string(data)
		}
		return 0, nil, nil
	})
	for lines.Scan() {
		before := r.missing
		if err := r.take(lines.Text()); err != nil {
			return err
		}
		switch r.missing {
		case before:
		case 0:
			close(progress)
		default:
			select {
			case progress <- struct{}{}:
			default:
			}
		}
	}
	if errors.Is(lines.Err(), os.ErrClosed) {
		return nil
	}
	return lines.Err()
}

// take records the reply on a line, unless it is blank.
func (r *run) take(line string) error {
	if line = layout.Trim(line); line == "" {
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
	reply, err := layout.ParseReply(text)
	switch {
	case err != nil:
		return err
	case id == 0 || id > uint64(len(r.replies)):
		return fmt.Errorf("no request has the ID %d", id)
	case r.replies[id-1].Status != layout.Unasked:
		return fmt.Errorf("request %d already has a reply", id)
	}
	if r.room -= len(reply.Code) + len(reply.Text); r.room < 0 {
		return fmt.Errorf("the replies hold over %d MiB more than was asked for", spareBytes>>20)
	}
	r.replies[id-1] = reply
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

// diagnosis is the end of the target's standard error, to follow a message.
func (r *run) diagnosis() string {
	tail := r.stderr.String()
	if tail == "" {
		return ""
	}
	return "\nits standard error ends:\n  " + strings.ReplaceAll(tail, "\n", "\n  ")
}

func unasked(n int) []layout.Reply {
	replies := make([]layout.Reply, n)
	for i := range replies {
		replies[i].Status = layout.Unasked
	}
	return replies
}

package explain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/nopdiff/nopdiff/internal/hextext"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/run"
)

// joinSingleBytes makes one input of bytes that were typed without quotes. An address
// that was pasted before them is kept with them, for the reader to refuse.
func joinSingleBytes(args []string) []string {
	joined := strings.Join(args, " ")
	if regexp.MustCompile(`(?i)^((00[0-9a-f]{4,}|[0-9]{6,}|[0-9a-f]+:) )?(([0-9a-f]{2}|0x[0-9a-f]{1,2}),? )+$`).MatchString(joined + " ") {
		return []string{joined}
	}
	return args
}

// Run explains each argument, and each line of standard input for "-".
func Run(ctx context.Context, engine *run.Engine, out io.Writer, args []string, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks := make(chan task)
	go deal(ctx, tasks, joinSingleBytes(args), int(options.Mode))
	r, err := engine.Run(ctx, panel.Witnesses, func(ctx context.Context, worker *run.Worker) error {
		w := &writer{Options: options, out: out, stopped: ctx.Done(), spelt: map[string][]byte{}}
		for w.next(tasks) {
			var err error
			if w.panel, err = worker.Own(); err != nil {
				return err
			}
			if err = errors.Join(w.fill(w), w.flush(), w.write()); ctx.Err() != nil {
				return nil //nolint:nilerr // an earlier task has failed
			} else if err != nil {
				return err
			}
			close(w.done)
		}
		return nil
	}, nil)
	if err == nil && len(r.Errors) > 0 {
		err = errors.New(r.Errors[0])
	}
	return err
}

// A task is some inputs. Workers explain theirs side by side, and write them in order.
type task struct {
	fill func(*writer) error
	turn <-chan struct{} // closed when all earlier tasks are written
	done chan struct{}
}

// next waits for a task. There is none after the last, or once one has failed.
func (w *writer) next(tasks <-chan task) (ok bool) {
	select {
	case w.task, ok = <-tasks:
	case <-w.stopped:
	}
	return ok
}

// deal makes a task of each argument, and of each read of standard input, so that a person who types a line gets an answer.
func deal(ctx context.Context, tasks chan<- task, args []string, bits int) {
	defer close(tasks)
	turn := make(chan struct{})
	close(turn)
	send := func(fill func(*writer) error) {
		t := task{fill, turn, make(chan struct{})}
		select {
		case tasks <- t:
			turn = t.done
		case <-ctx.Done():
		}
	}
	var inputs atomic.Int64
	for _, arg := range args {
		if arg != "-" {
			send(func(w *writer) error { return addArgument(w, arg) })
			continue
		}
		for reader := hextext.NewReader(os.Stdin); ctx.Err() == nil; {
			chunk, err := reader.Next(make([]byte, 1<<16))
			if err == nil {
				send(func(w *writer) error { return addLines(w, chunk, bits, &inputs) })
				continue
			}
			send(func(w *writer) error {
				if _ = w.write(); !errors.Is(err, io.EOF) { // which waits for the lines to be counted
					return fmt.Errorf("standard input: %w", err)
				} else if inputs.Load() == 0 {
					return errors.New("standard input has no bytes")
				}
				return nil
			})
			break
		}
	}
}

func addArgument(w *writer, arg string) error {
	code, err := hextext.ReadAll(strings.NewReader(arg), int(w.Mode))
	if err == nil && len(code) == 0 {
		err = errors.New("there are no bytes")
	}
	if err != nil {
		return fmt.Errorf("argument %.60q: %w", arg, err)
	}
	return w.add(code)
}

func addLines(w *writer, chunk hextext.Chunk, bits int, inputs *atomic.Int64) (err error) {
	code := make([]byte, 0, len(chunk.Text)/2)
	defer func() { inputs.Add(int64(len(code))) }()
	for len(chunk.Text) > 0 && err == nil {
		start := len(code)
		if code, err = chunk.Cut(code, bits); err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		err = w.add(code[start:])
	}
	return err
}

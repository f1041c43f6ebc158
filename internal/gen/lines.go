package gen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/nopdiff/nopdiff/internal/hextext"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
)

// Lines is the lines of some files of hex, a candidate a line.
type Lines struct {
	mode   oracle.Mode
	shard  *report.Shard
	chunks chan fileChunk
	spare  chan []byte
}

type fileChunk struct {
	hextext.Chunk
	file string
	err  error
}

// NewLines starts to read the files; "-" is standard input. Reading has its own
// goroutine, so that Ctrl-C ends a run that is waiting for input.
func NewLines(ctx context.Context, files []string, mode oracle.Mode, shard *report.Shard, workers int) *Lines {
	l := &Lines{mode: mode, shard: shard, chunks: make(chan fileChunk, workers), spare: make(chan []byte, 2*workers+2)}
	go func() {
		defer close(l.chunks)
		for _, file := range files {
			if err := l.read(ctx, file); err != nil {
				l.send(ctx, fileChunk{err: err})
				return
			}
		}
	}()
	return l
}

func (l *Lines) send(ctx context.Context, chunk fileChunk) {
	select {
	case l.chunks <- chunk:
	case <-ctx.Done():
	}
}

func (l *Lines) read(ctx context.Context, file string) error {
	in := os.Stdin
	if file == "-" {
		file = "standard input"
	} else {
		var err error
		if in, err = os.Open(file); err != nil {
			return err
		}
		defer in.Close()
	}
	for reader := hextext.NewReader(in); ctx.Err() == nil; {
		var buffer []byte
		select {
		case buffer = <-l.spare:
		default:
			buffer = make([]byte, (2*oracle.MaxLength+1)*batchSize)
		}
		chunk, err := reader.Next(buffer)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		l.send(ctx, fileChunk{Chunk: chunk, file: file})
	}
	return nil
}

// A LineFeed is one worker's share of the lines.
type LineFeed struct {
	*Lines
	parsed []oracle.Input
}

// Fill parses the next chunk.
func (f *LineFeed) Fill(ctx context.Context, batch *oracle.Batch) error {
	var chunk fileChunk
	select {
	case chunk = <-f.chunks:
	case <-ctx.Done():
	}
	if chunk.err != nil {
		return chunk.err
	} else if chunk.file == "" {
		return io.EOF
	}
	err := f.parse(chunk)
	select {
	case f.spare <- chunk.Text:
	default:
	}
	if batch.Mode = f.mode; grouped(f.parsed) {
		batch.Inputs, f.parsed = f.parsed, batch.Inputs
	} else {
		batch.Inputs = appendAlike(batch.Inputs, f.parsed)
	}
	return err
}

func (f *LineFeed) parse(chunk fileChunk) error {
	inputs := slices.Grow(f.parsed[:0], batchSize)
	defer func() { f.parsed = inputs }()
	for len(chunk.Text) > 0 {
		inputs = append(inputs, oracle.Input{})
		input, number := &inputs[len(inputs)-1], chunk.FirstLine
		size := len(chunk.Text)
		code, err := chunk.Cut(input.Bytes[:0], int(f.mode))
		switch {
		case err != nil, len(code) == 0, !f.shard.Owns(int64(number)):
			inputs = inputs[:len(inputs)-1]
			if err != nil {
				return fmt.Errorf("%s: %w", chunk.file, err)
			}
		case &code[0] == &input.Bytes[0] && size-len(chunk.Text) == 2*len(code)+1:
			input.Len = uint8(len(code)) // plain hex, parsed in place
		default:
			*input = oracle.NewInput(code)
		}
	}
	return nil
}

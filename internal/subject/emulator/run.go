package emulator

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	mostCases   = 1 << 14 // in one program
	afterADeath = 1 << 8  // deaths come in runs, so the next program is small

	// mostDeaths is how often one opcode may kill the emulator in a batch before
	// its other encodings go unjudged. Each death costs two starts.
	mostDeaths = 4

	marker = "nopdiff-case"
)

// settle runs the candidates. It blames a death only on one that causes it alone.
func (e *Emulator) settle(mode oracle.Mode, pending []*candidate) error {
	deaths := map[byte]int{}
	unblamed := ""
	for size := mostCases; len(pending) > 0; {
		some := pending[:min(size, len(pending))]
		got, err := e.run(mode, some)
		if err != nil {
			return err
		}
		for i, o := range got.outcomes {
			e.seen[mode][string(some[i].code)] = o
		}
		pending = pending[len(got.outcomes):]
		switch {
		case got.death == "":
			size = min(2*size, mostCases)
		case len(some) > 1 && got.started:
			size, unblamed = 1, got.death
		case len(some) > 1:
			size, unblamed = len(some)/2, got.death // it may translate ahead, or hold back what is printed
		default:
			if !got.started {
				if err := e.try(mode); err != nil {
					return fmt.Errorf("it has stopped working: %w", err)
				}
			}
			e.seen[mode][string(some[0].code)] = outcome{death: got.death}
			opcode := some[0].opcode
			pending, size, unblamed = pending[1:], afterADeath, ""
			if deaths[opcode]++; deaths[opcode] == mostDeaths {
				pending = slices.DeleteFunc(pending, func(c *candidate) bool { return c.opcode == opcode })
			}
		}
	}
	if unblamed != "" {
		e.Unblamed = unblamed
	}
	return nil
}

// try runs a program with no candidate.
func (e *Emulator) try(mode oracle.Mode) error {
	got, err := e.run(mode, nil)
	if err == nil && got.death != "" {
		return errors.New(got.death)
	}
	return err
}

// A transcript is what one program printed.
type transcript struct {
	started  bool
	outcomes []outcome
	death    string // why some are missing
}

func (e *Emulator) run(mode oracle.Mode, candidates []*candidate) (got transcript, err error) {
	cases := []testCase{{control(mode), anyEnding | tell, marker}}
	for _, c := range candidates {
		cases = append(cases, testCase{c, anyEnding | tell, marker})
	}
	// A new name each time, since translators keep caches by path.
	e.programs++
	path := filepath.Join(e.dir, fmt.Sprintf("padding%d-%d", mode, e.programs))
	defer os.Remove(path)
	if err := writeExecutable(path, program(mode, cases)); err != nil {
		return got, err
	}

	var said proc.Tail
	output, sink := io.Pipe()
	cmd := proc.Shell(e.command + " " + proc.Quote(path))
	cmd.Stdout, cmd.Stderr = sink, sink
	process, err := proc.Start(cmd)
	if err != nil {
		return got, err
	}
	outcomes := make(chan outcome, len(cases))
	go read(output, outcomes, &said)
	go func() {
		<-process.Done()
		sink.Close()
	}()

	var all []outcome
	patience, hung := e.patience, false
	silence := time.NewTimer(patience)
	defer silence.Stop()
	for reading := true; reading && !hung && e.ctx.Err() == nil; silence.Reset(patience) {
		var o outcome
		select {
		case o, reading = <-outcomes:
			if reading {
				all = append(all, o)
			}
			if e.hasHung { // a case takes microseconds, so hangs need not each cost the whole timeout
				patience = min(e.patience, time.Second)
			}
		case <-silence.C:
			hung, e.hasHung = true, true
		case <-e.ctx.Done():
		}
	}
	status := process.Stop()
	for o := range outcomes {
		all = append(all, o)
	}
	if err := e.ctx.Err(); err != nil {
		return got, err
	}

	if got.started = len(all) > 0; got.started {
		if want := (outcome{signal: sigtrap, advance: 1}); all[0] != want {
			return got, errors.New("after INT3, a signal handler is not shown SIGTRAP with the registers, the flags and the next address")
		}
		got.outcomes = all[1:]
	}
	if len(all) < len(cases) {
		if got.death = "ends early, with " + status.String(); hung {
			got.death = "hangs"
		}
		if text := said.String(); text != "" {
			got.death += ": " + strings.ReplaceAll(text, path, "PROGRAM")
		}
	}
	return got, nil
}

// writeExecutable keeps other goroutines from forking meanwhile: until its
// exec, a child would hold the file open, and Linux would refuse to run it.
func writeExecutable(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o700)
}

// read sends as many of the program's lines as the channel holds, and leaves the emulator's own in said.
func read(output io.Reader, outcomes chan<- outcome, said io.Writer) {
	defer close(outcomes)
	lines := bufio.NewReader(output)
	for room := cap(outcomes); ; {
		line, err := lines.ReadSlice('\n')
		before, o, ok := parseLine(line)
		_, _ = said.Write(before)
		if ok && room > 0 {
			outcomes <- o
			room--
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// parseLine finds an outcome at the end of a line. An emulator may have printed something before it.
func parseLine(line []byte) (before []byte, o outcome, ok bool) {
	before, rest, found := bytes.Cut(line, []byte(marker))
	if !found || !bytes.HasSuffix(rest, []byte("\n")) {
		return line, o, false
	}
	var advance uint32
	if _, err := fmt.Sscanf(string(rest), " signal=%x ip=+%x changed=%x", &o.signal, &advance, &o.changed); err != nil {
		return line, outcome{}, false
	}
	o.advance = int32(advance)
	return before, o, true
}

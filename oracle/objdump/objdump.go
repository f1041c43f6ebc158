// Package objdump is the oracle "objdump": GNU objdump, run once for each batch.
//
// objdump prints some prefixes, such as a REX that is not last, on a line of
// their own. They are joined to the instruction that follows, as a reader would.
package objdump

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/internal/disasm"
)

const (
	maxSlots   = 1 << 14     // of one run, which bounds the listing held in memory
	patience   = time.Minute // for one run, which takes well under a second
	maxCrashes = 200         // each costs a search of its batch
)

var (
	programNames = []string{"objdump", "x86_64-linux-gnu-objdump", "gobjdump"}
	machines     = [3]string{"i8086", "i386", "i386:x86-64"} // by mode/32
	banner       = regexp.MustCompile(`^GNU objdump (?:\(.*\) |version )?(\d+(?:\.\d+)+)`)
	errCrashed   = errors.New("crashed")
)

type decoder struct {
	path, version string
	crashes       int

	// A report judges a witness and then describes it, which need not cost two processes.
	last struct {
		mode  oracle.Mode
		input oracle.Input
		words string
	}
}

// Open finds GNU objdump at path, or on PATH if path is empty.
func Open(path string) (oracle.Oracle, error) {
	if path != "" {
		return open(path)
	}
	var first error
	for _, name := range programNames {
		o, err := open(name)
		if err == nil {
			return o, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func open(name string) (oracle.Oracle, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, err
	}
	d := &decoder{path: path}
	text, _ := d.run("--version")
	match := banner.FindSubmatch(text)
	if match == nil {
		return nil, fmt.Errorf("%s is not GNU objdump", path)
	}
	d.version = string(match[1])
	if _, err := oracle.JudgeOne(d, oracle.Mode64, []byte{0x90}); err != nil {
		return nil, fmt.Errorf("this GNU objdump cannot disassemble x86: %w", err)
	}
	return d, nil
}

func (d *decoder) Info() oracle.Info { return oracle.Info{Name: "objdump", Version: d.version} }

func (d *decoder) Judge(batch oracle.Batch, out []oracle.Result) error {
	for inputs := range slices.Chunk(batch.Inputs, maxSlots) {
		worker := proc.Worker[oracle.Input, oracle.Result]{Timeout: patience}
		results, err := worker.Ask(context.Background(), inputs, func(_ context.Context, inputs []oracle.Input, _ time.Duration) (life, error) {
			return d.judge(oracle.Batch{Mode: batch.Mode, Inputs: inputs})
		})
		if err != nil {
			return err
		}
		for i, result := range results {
			out[i] = *result
		}
		out = out[len(inputs):]
	}
	return nil
}

type life = proc.Life[oracle.Result]

// judge runs objdump once. If it crashes, no input has an answer.
func (d *decoder) judge(batch oracle.Batch) (life, error) {
	inputs := batch.Inputs
	if len(inputs) == 0 {
		return life{}, nil
	}
	results, answers := make([]oracle.Result, len(inputs)), make([]*oracle.Result, len(inputs))
	err := d.disassemble(batch, func(i, length int, text []byte) {
		if len(inputs) == 1 {
			d.last.mode, d.last.input, d.last.words = batch.Mode, inputs[0], disasm.Tidy(text)
		}
		results[i], answers[i] = oracle.Result{Status: oracle.Refused}, &results[i]
		if length > 0 {
			results[i] = oracle.Result{Status: oracle.Accepted, Length: uint8(length), Class: disasm.Class(text, inputs[i].Bytes[:length])}
		}
	})
	if !errors.Is(err, errCrashed) {
		return life{Answers: answers}, err
	}
	if len(inputs) == 1 && d.crashes >= maxCrashes {
		return life{}, fmt.Errorf("%s crashed on more than %d inputs, the last %x", d.path, maxCrashes, inputs[0].Code())
	}
	return life{Blame: func(proc.Fault, *oracle.Result) oracle.Result {
		d.crashes++
		return oracle.Result{Status: oracle.Crashed}
	}}, nil
}

func (d *decoder) Describe(mode oracle.Mode, code []byte) (words string) {
	if d.last.mode == mode && d.last.input == oracle.NewInput(code) {
		return d.last.words
	}
	batch := oracle.Batch{Mode: mode, Inputs: []oracle.Input{oracle.NewInput(code)}}
	_ = d.disassemble(batch, func(_, _ int, text []byte) { words = disasm.Tidy(text) })
	return words
}

func (*decoder) Close() error { return nil }

func (d *decoder) disassemble(batch oracle.Batch, visit visitor) error {
	file, err := os.CreateTemp("", "nopdiff-objdump-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(layOut(batch.Inputs))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	text, err := d.run("--disassemble-all", "--disassemble-zeroes", "--no-show-raw-insn", "--target=binary",
		"--architecture="+machines[batch.Mode/32], "--disassembler-options=intel", "--", file.Name())
	if err != nil {
		return err
	}
	if err := readListing(text, batch, visit); err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return nil
}

func (d *decoder) run(args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, d.path, args...)
	cmd.Env, cmd.WaitDelay, cmd.SysProcAttr = append(os.Environ(), "LC_ALL=C"), time.Second, ownGroup()
	text, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return text, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s did not finish in %v", d.path, patience)
	case !errors.As(err, &exit):
		return nil, err
	case !exit.Exited():
		return nil, fmt.Errorf("%s %w: %w", d.path, errCrashed, err)
	}
	return nil, fmt.Errorf("%s: %w: %s", d.path, err, bytes.TrimSpace(exit.Stderr))
}

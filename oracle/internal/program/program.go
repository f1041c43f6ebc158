// Package program makes an oracle of a disassembler that is a program, by running it once for each batch.
package program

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

// MaxSlots is the most inputs of one run, which bounds the listing held in memory.
const MaxSlots = 1 << 14

const (
	patience   = time.Minute // for one run, which takes well under a second
	maxCrashes = 200         // each costs a search of its batch
)

var errCrashed = errors.New("crashed")

// A Tool says how to run a disassembler on a file of raw code, and how to read its listing.
type Tool struct {
	Name, Title string   // as in --oracles, and in a sentence
	Programs    []string // looked for on PATH

	VersionFlag string
	Banner      *regexp.Regexp // what that flag prints, with the version as its group

	Flags func(oracle.Mode) []string               // before the file's name, for Intel syntax
	Split func(line []byte) (address, text []byte) // a line without an address in hex is passed over

	Refusals      []string // marks of an invalid opcode or operand, in the text with a space after it
	JoinsPrefixes bool     // a line of prefixes belongs to the next; otherwise it is a refusal
}

type decoder struct {
	*Tool
	path, version string
	crashes       int

	// A report judges a witness and then describes it, which need not cost two processes.
	last struct {
		mode  oracle.Mode
		input oracle.Input
		words string
	}
}

// Open finds the tool at path, or on PATH if path is empty.
func (t *Tool) Open(path string) (oracle.Oracle, error) {
	if path != "" {
		return t.open(path)
	}
	var first error
	for _, name := range t.Programs {
		o, err := t.open(name)
		if err == nil {
			return o, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func (t *Tool) open(name string) (oracle.Oracle, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, err
	}
	d := &decoder{Tool: t, path: path}
	var banner bytes.Buffer
	_ = d.run(&banner, &banner, t.VersionFlag)
	match := t.Banner.FindSubmatch(banner.Bytes())
	if match == nil {
		return nil, fmt.Errorf("%s is not %s", path, t.Title)
	}
	d.version = string(match[1])
	if _, err := oracle.JudgeOne(d, oracle.Mode64, []byte{0x90}); err != nil {
		return nil, fmt.Errorf("this %s cannot disassemble x86: %w", t.Title, err)
	}
	return d, nil
}

func (d *decoder) Info() oracle.Info { return oracle.Info{Name: d.Name, Version: d.version} }

func (d *decoder) Judge(batch oracle.Batch, out []oracle.Result) error {
	for inputs := range slices.Chunk(batch.Inputs, MaxSlots) {
		worker := proc.Worker[oracle.Input, oracle.Result]{Timeout: patience}
		results, err := worker.Ask(context.Background(), inputs, func(_ context.Context, inputs []oracle.Input, _ time.Duration) (life, error) {
			return d.judge(oracle.Batch{Mode: batch.Mode, Inputs: inputs})
		})
		if err != nil {
			return err
		}
		for i, result := range results {
			switch {
			case result.Failure != nil:
				out[i] = oracle.Result{Status: oracle.Crashed}
			case result.Answer != nil:
				out[i] = *result.Answer
			default:
				return fmt.Errorf("%s crashed on too many inputs", d.path)
			}
		}
		out = out[len(inputs):]
	}
	return nil
}

type life = proc.Life[oracle.Result]

// judge runs the tool once. If it crashes, no input has an answer.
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
		results[i], answers[i] = disasm.Result(text, inputs[i].Bytes[:length]), &results[i]
	})
	if !errors.Is(err, errCrashed) {
		return life{Answers: answers}, err
	}
	if len(inputs) == 1 && d.crashes >= maxCrashes {
		return life{}, fmt.Errorf("%s crashed on more than %d inputs, the last %x", d.path, maxCrashes, inputs[0].Code())
	}
	if len(inputs) == 1 {
		d.crashes++
	}
	return life{Fault: proc.Dies}, nil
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

func (d *decoder) disassemble(batch oracle.Batch, visit Visitor) error {
	file, err := os.CreateTemp("", "nopdiff-"+d.Name+"-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(layOut(batch.Inputs))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	var text, complaints bytes.Buffer
	if err := d.run(&text, &complaints, append(d.Flags(batch.Mode), file.Name())...); err != nil {
		return err
	}
	if err := d.Read(text.Bytes(), batch, visit); err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return nil
}

func (d *decoder) run(stdout, stderr *bytes.Buffer, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := proc.InCLocale(exec.CommandContext(ctx, d.path, args...))
	cmd.WaitDelay = time.Second
	cmd.SysProcAttr = ownGroup()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not finish in %v", d.path, patience)
	case !ran:
		return err
	case !exit.Exited():
		return fmt.Errorf("%s %w: %w", d.path, errCrashed, err)
	}
	return fmt.Errorf("%s: %w: %s", d.path, err, bytes.TrimSpace(stderr.Bytes()))
}

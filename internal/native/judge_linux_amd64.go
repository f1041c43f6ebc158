package native

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

type judge struct {
	child     *child    // nil after a failure, until the next batch
	segments  []segment // of the modes that work here
	processor string
	vendor    model.Vendor
	closed    bool

	// predict guesses the length of an instruction, or 0 if it may fault. A
	// wrong guess costs time and changes no answer.
	predict func(code []byte, mode oracle.Mode) int

	run       run
	unsettled []int // inputs that wait for a single step
	steps     []step
	completed oracle.Input // scratch
}

func open() (Timer, error) {
	processor, err := processorName()
	if err != nil {
		return nil, err
	}
	c, err := startChild()
	if err != nil {
		return nil, err
	}
	j := &judge{child: c, processor: processor}
	j.vendor, j.predict = model.VendorOf(j.Info()), j.predictByModel
	for _, s := range segments() {
		// A kernel without the mode faults on the way into it.
		probe := &c.jobs[0]
		probe.stageStep(&s, []byte{0x90}, &trial.Draws[0])
		if _, err := c.run(0, 1); err != nil {
			c.close()
			return nil, err
		}
		if probe.end.vector == trial.Debug && probe.advance() == 1 && uint64(probe.end.cs) == s.selector {
			j.segments = append(j.segments, s)
		}
	}
	if len(j.segments) == 0 {
		c.close()
		return nil, errors.New("single-stepping a NOP does not work here, as under some emulators")
	}
	return j, nil
}

// predictByModel takes the vendor's answer where CPUs differ, and else the commoner one.
func (j *judge) predictByModel(code []byte, mode oracle.Mode) int {
	var inst model.Inst
	if inst.Decode(code, mode); inst.Effect&oracle.Varies != 0 {
		return int(inst.On(j.vendor).Length)
	}
	return int(inst.Length)
}

func (j *judge) Info() oracle.Info {
	return oracle.Info{Name: "cpu", Version: j.processor, Role: oracle.Hardware}
}

// processorName asks the kernel. Under Valgrind, CPUID here names an emulated
// processor, while the child runs on the real one.
func processorName() (string, error) {
	file, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return "", err
	}
	defer file.Close()
	var first int
	var vendor, family, number string
	_, err = fmt.Fscanf(bufio.NewReader(file), "processor : %d\nvendor_id : %s\ncpu family : %s\nmodel : %s", &first, &vendor, &family, &number)
	if err != nil {
		return "", fmt.Errorf("reading /proc/cpuinfo: %w", err)
	}
	return vendor + " family " + family + " model " + number, nil
}

func (j *judge) Judge(batch oracle.Batch, out []oracle.Result) error {
	if j.closed {
		return errors.New("cpu: the oracle is closed")
	}
	s := j.segment(batch.Mode)
	if s == nil {
		clear(out)
		return nil
	}
	var err error
	for range 3 { // a child that dies or hangs is replaced
		if j.child == nil {
			if j.child, err = startChild(); err != nil {
				continue
			}
		}
		if err = j.judge(s, batch.Inputs, out); err == nil {
			return nil
		}
		j.dropChild()
	}
	return fmt.Errorf("cpu: %w", err)
}

// segment returns nil for a mode that does not work here.
func (j *judge) segment(mode oracle.Mode) *segment {
	if at := slices.IndexFunc(j.segments, func(s segment) bool { return s.mode == mode }); at >= 0 {
		return &j.segments[at]
	}
	return nil
}

func (j *judge) judge(s *segment, inputs []oracle.Input, out []oracle.Result) error {
	j.unsettled = j.unsettled[:0]
	for next := 0; next < len(inputs); {
		if next = j.plan(s, inputs, out, next); len(j.run.slots) > 0 {
			if err := j.run.execute(j.child, s); err != nil {
				return err
			}
			j.unsettled = j.run.collect(j.child, inputs, out, j.unsettled)
		}
	}
	for group := range slices.Chunk(j.unsettled, maxSteps) {
		j.steps = j.steps[:0]
		for _, i := range group {
			j.steps = append(j.steps, newStep(&inputs[i], trial.Admit(&inputs[i], s.mode), &out[i]))
		}
		if err := takeSteps(j.child, s, j.steps); err != nil {
			return err
		}
	}
	return nil
}

// plan sorts inputs from next on into the run and the unsettled, until the run is full.
func (j *judge) plan(s *segment, inputs []oracle.Input, out []oracle.Result, next int) int {
	j.run.reset(s)
	for ; next < len(inputs) && !j.run.full(); next++ {
		in := &inputs[next]
		form := trial.Admit(in, s.mode)
		if !form.Allowed() {
			out[next] = oracle.Result{}
			continue
		}
		if !form.Stops() && form.Head <= oracle.MaxLength {
			// What is cut off runs with more bytes, and is truncated if the CPU takes them.
			if in.Len < form.Head {
				j.completed = *in
				in = &j.completed
				form.Complete(in)
			}
			if length := j.predict(in.Bytes[:oracle.MaxLength], s.mode); length >= int(form.Head) && length <= oracle.MaxLength {
				j.run.add(&j.child.code, s, next, in, form, length)
				continue
			}
		}
		j.unsettled = append(j.unsettled, next)
	}
	return next
}

// Describe says what the CPU was seen to do.
func (j *judge) Describe(mode oracle.Mode, code []byte) string {
	r, err := oracle.JudgeOne(j, mode, code)
	switch {
	case err != nil || r.Status == oracle.Abstained:
		return ""
	case r.Class == oracle.Invalid:
		return "faults"
	case r.Class == oracle.Truncated:
		return "fetches more bytes"
	case r.Class == oracle.Trap:
		return "traps"
	case r.Effect&oracle.CutsIP != 0:
		return "jumps, and cuts the instruction pointer to 16 bits"
	case r.Effect&oracle.Jumps != 0:
		return fmt.Sprintf("jumps to %+d from its first byte", r.Next)
	case r.Effect&oracle.ChangesMemory != 0:
		return "writes to memory"
	case r.Effect&oracle.ChangesRegisters != 0:
		return "runs and changes a register"
	case r.Effect&oracle.ChangesFlags != 0:
		return "runs and changes the flags"
	}
	return "runs and changes nothing"
}

func (j *judge) Close() error {
	j.dropChild()
	j.closed = true
	return nil
}

func (j *judge) dropChild() {
	if j.child != nil {
		j.child.close()
		j.child = nil
	}
}

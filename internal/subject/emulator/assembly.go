package emulator

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
)

// Demonstrate gives a program for GNU as that ends in one way on a CPU, and in
// another under the emulator if that departs from the truth on code.
func (e *Emulator) Demonstrate(mode oracle.Mode, code []byte, truth oracle.Result) (demo *report.Demo) {
	machine := map[oracle.Mode]string{oracle.Mode32: "elf_i386", oracle.Mode64: "elf_x86_64"}[mode]
	command := fmt.Sprintf("as --%d -o t.o t.s && ld -m %s -o t t.o && %s ./t; echo $?", mode, machine, e.command)
	_ = e.observe(mode, []oracle.Input{oracle.NewInput(code)}, func(_ int, c *candidate, o outcome) {
		demo = &report.Demo{File: "t.s", Source: c.assembly(o, truth), Command: command}
	})
	return demo
}

// dialects has what the assembly of the two modes differs in.
var dialects = map[oracle.Mode]struct {
	accumulator string
	exit        string // with a status
	catch       string // a signal, by the sigaction at the label "action"
	word        string
	compareIP   string // in a handler, with the label "fault"
}{
	oracle.Mode32: {
		"eax", "mov $%d,%%ebx; mov $1,%%eax; int $0x80",
		"mov $%d,%%ebx; mov $action,%%ecx; mov $0,%%edx; mov $8,%%esi; mov $174,%%eax; int $0x80",
		".long", "mov 12(%esp),%edx; cmpl $fault,76(%edx)",
	},
	oracle.Mode64: {
		"rax", "mov $%d,%%edi; mov $60,%%eax; syscall",
		"mov $%d,%%edi; mov $action,%%esi; mov $0,%%edx; mov $8,%%r10d; mov $13,%%eax; syscall",
		".quad", "cmpq $fault,168(%rdx)",
	},
}

// faultAddressAssembly catches the fault, and compares the address that the handler is shown.
// It jumps to the instruction again and again, as the test program does, since a translator may go wrong only in code that it has compiled.
func (c *candidate) faultAddressAssembly(o outcome) string {
	d := dialects[c.mode]
	lines := []string{".globl _start; _start: # on a CPU this exits with 0, and with 1 if the fault has another address"}
	for _, signal := range slices.Compact(slices.Sorted(slices.Values([]uint32{sigill, sigsegv, o.signal}))) {
		lines = append(lines, fmt.Sprintf(d.catch, signal))
	}
	return strings.Join(append(lines,
		"mov $20,%ebp",
		"again: mov $fault,%eax; jmp *%"+d.accumulator,
		"handler: "+d.compareIP+"; jne 1f; dec %ebp; jnz again",
		fmt.Sprintf(d.exit, 0),
		"1: "+fmt.Sprintf(d.exit, 1),
		"fault: "+byteLine(c.code)+"; .fill 16,1,0xcc",
		"action: "+d.word+" handler,0x44000004,handler,0,0 # SA_SIGINFO, SA_RESTORER, SA_NODEFER",
	), "\n") + "\n"
}

func byteLine(code []byte) string {
	return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ",")
}

func (c *candidate) assembly(o outcome, truth oracle.Result) string {
	faultsOnCPU := truth.Status == oracle.Refused || truth.Class == oracle.Trap && c.opcode != int3
	if faultsOnCPU && o.misplaced() && o.death == "" {
		return c.faultAddressAssembly(o)
	}
	accumulator, exit := dialects[c.mode].accumulator, dialects[c.mode].exit
	var before, after []string
	code, onCPU, registers := c.code, "exits with 0", abis[c.mode].registers
	switch got := c.result(o); {
	case got.Status != oracle.Accepted:
		if o.signal != sigill { // it may depend on an address
			before = forEach(registers, "mov $n,%\\r")
		}
	case truth.Status == oracle.Refused, truth.Class == oracle.Trap:
		code = append(bytes.Clone(code), bytes.Repeat([]byte{int3}, max(0, int(got.Length)-len(code)))...)
	case got.Length != truth.Length:
		if c.skeleton != nil {
			code = c.skeleton
		}
		before, after = []string{"clc"}, []string{"stc; .fill 16,1,0x90; jnc 1f"}
	case o.changed == flagsChanged:
		before = []string{fmt.Sprintf(".irp flags,0,%#x", trial.StatusFlags), "push $\\flags; popf"}
		after = []string{fmt.Sprintf("pushf; pop %%%s; xor $\\flags,%%eax; test $%#x,%%eax; jnz 1f", accumulator, trial.StatusFlags), ".endr"}
	default:
		if o.changed != 0 {
			registers = c.changedRegisters(o)
		} else {
			onCPU = "exits with 1"
		}
		before, after = forEach(registers, "mov $n,%\\r"), forEach(registers, "cmp $n,%\\r; jne 1f")
	}
	if truth.Status == oracle.Refused {
		onCPU = "faults"
	} else if truth.Class == oracle.Trap {
		onCPU = "raises " + map[byte]string{0xf4: "SIGSEGV", int3: "SIGTRAP", 0x0b: "SIGILL"}[c.opcode]
	}

	lines := append([]string{".globl _start; _start: # on a CPU this " + onCPU}, before...)
	lines = append(lines, byteLine(code))
	if c.distance > 0 {
		lines = append(lines, fmt.Sprintf(".fill %d,1,0xcc", c.distance))
	}
	lines = append(append(lines, after...), fmt.Sprintf(exit, 0))
	if after != nil {
		lines = append(lines, "1: "+fmt.Sprintf(exit, 1))
	}
	return strings.Join(lines, "\n") + "\n"
}

// forEach repeats a statement on each register r with its own value n, which
// has its top bits set and is no address.
func forEach(registers []string, statement string) []string {
	const first, step = -0x7654321, 0x1020304
	if len(registers) > 2 {
		return []string{
			fmt.Sprintf("n=%#x", first),
			".irp r," + strings.Join(registers, ","),
			fmt.Sprintf("%s; n=n-%#x; .endr", statement, step),
		}
	}
	var lines []string
	for i, name := range registers {
		lines = append(lines, strings.NewReplacer("$n", fmt.Sprintf("$%#x", first-i*step), "\\r", name).Replace(statement))
	}
	return lines
}

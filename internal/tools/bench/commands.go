package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/linker"
)

// sized are the commands that take an amount of work, N, with its usual value.
var sized = []struct {
	args  string
	usual int
}{
	{"explain - < N.hex", 100_000},
	{"diff N.hex", 100_000},
	{"scan --raw N.bin", 1_000_000},
	{"serve < N.requests", 100_000},
	{"serve < N.layouts", 10_000},
	{"fuzz --cases N", 100_000},
	{"fuzz reference/v8 --cases N", 100_000},
	{"fuzz --exec ./adapter --cases N", 100_000},
	{"fuzz --exec ./decoder --cases N", 100_000},
	{"fuzz reference/v8 --ops layout --cases N", 10_000},
	{"fuzz --exec 'diffrun serve' --ops layout --cases N", 10_000},
	{"fuzz gas --ops layout --cases N", 10_000},
	{"fuzz llvm-mc --ops layout --cases N", 10_000},
}

// commands times each command as it is usually run, and the sized ones at ten times that too.
func (w workshop) commands() {
	fmt.Println("| command | wall time | MB |\n|---|--:|--:|")
	fixed := []string{
		"", "explain 90", "emit nop 11", "check reference", "check --exec ./adapter", "check --exec ./decoder", "sweep --exec ./decoder", "corpus replay", "sweep",
		"check --emulator qemu-x86_64", "cost", "cost --exec ./adapter",
	}
	for _, name := range slices.Concat(assembler.Names(), linker.Names()) {
		fixed = append(fixed, "check "+name)
	}
	for _, args := range fixed {
		fmt.Printf("| `%s` | %s |\n", strings.TrimSpace("diffrun "+args), w.timeAndMemory(args))
	}

	fmt.Println("\n| `sweep --oracles` | CPU time |\n|---|--:|")
	for _, name := range registry.Names() {
		fmt.Printf("| %s | %s |\n", name, typical(w.cpu("diffrun sweep --oracles "+name)))
	}

	fmt.Println("\n| command | N | wall time | MB | at 10 N | MB |\n|---|--:|--:|--:|--:|--:|")
	w.writeInputs()
	for _, c := range sized {
		at := func(n int) string { return w.timeAndMemory(strings.ReplaceAll(c.args, "N", strconv.Itoa(n))) }
		fmt.Printf("| `%s` | %d | %s | %s |\n", c.args, c.usual, at(c.usual), at(10*c.usual))
	}
}

// timeAndMemory gives two cells: the wall time of a run of diffrun, and the peak of its largest process.
func (w workshop) timeAndMemory(args string) string {
	wall := typical(w.wall("env time -q -f %M -o peak diffrun " + args + " > /dev/null"))
	return fmt.Sprintf("%s | %.0f", wall, w.printed("cat peak", 1)()/1000)
}

func (w workshop) writeInputs() {
	random := rand.New(rand.NewPCG(2, 2))
	lines := func(suffix string, usual int, line func(n int) []byte) {
		var text []byte
		for n := 1; n <= 10*usual; n++ {
			if text = append(append(text, line(n)...), '\n'); n == usual || n == 10*usual {
				w.write(fmt.Sprint(n, suffix), text)
			}
		}
	}
	lines(".hex", 100_000, func(int) []byte { return fmt.Appendf(nil, "%x", gen.AppendFamily(nil, random, 64)) })
	lines(".requests", 100_000, func(n int) []byte {
		return fmt.Append(nil, n, " align 64 ", 16<<random.IntN(3), " ", random.Uint32())
	})
	lines(".layouts", 10_000, func(n int) []byte { return layout.AppendRequest(fmt.Append(nil, n, " "), gen.RandomLayout(random, 64)) })
	w.run("objcopy -O binary -j .text " + libLLVM + " text && for n in 1000000 10000000; do head -c $n text > $n.bin; done")
}

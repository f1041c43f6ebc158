package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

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
	{"fuzz llvm-mc --ops layout --cases N", 5_000},
	{"fuzz ld --cases N", 1_000},
	{"fuzz gold --cases N", 1_000},
	{"fuzz lld --cases N", 1_000},
	{"fuzz mold --cases N", 1_000},
}

// A budget is what a command may take. Zero stands for no limit.
type budget struct{ seconds, megabytes float64 }

// commands times each command as it is usually run, and the sized ones at ten times that too.
func (w workshop) commands() {
	w.run(`c++ -O2 "$ROOT"/adapters/xbyak.cpp -o xbyak-adapter && cp "$ROOT"/adapters/layouts.py .`)
	fmt.Println("| command | wall time | goal | MB | goal |\n|---|--:|--:|--:|--:|")
	row := func(args string, goal budget) {
		wall, megabytes := w.timeAndMemory(args)
		fmt.Printf("| `%s` | %s | %s | %.0f | %s |\n", strings.TrimSpace("diffrun "+args),
			seconds(wall), goalCell(goal.seconds, " s", wall <= goal.seconds), megabytes, goalCell(goal.megabytes, "", megabytes <= goal.megabytes))
	}
	row("check --exec ./adapter", budget{})
	row("check --exec ./xbyak-adapter", budget{1, 300})
	row("check --exec 'python3 layouts.py'", budget{10, 300})
	row("check --exec ./decoder", budget{seconds: 1})
	for _, name := range assembler.Names() {
		row("check "+name, map[string]budget{"go": {seconds: 5}}[name])
	}
	for _, name := range linker.Names() {
		row("check "+name, budget{seconds: 3})
	}
	for _, args := range []string{
		"check reference", "check --emulator qemu-x86_64", "", "explain 90", "emit nop 11", "corpus replay", "sweep", "sweep --exec ./decoder", "cost",
	} {
		row(args, budget{})
	}

	fmt.Println("\n| command | N | wall time | MB | at 10 N | MB |\n|---|--:|--:|--:|--:|--:|")
	w.writeInputs()
	for _, c := range sized {
		fmt.Printf("| `%s` | %d |", c.args, c.usual)
		for _, n := range []int{c.usual, 10 * c.usual} {
			wall, megabytes := w.timeAndMemory(strings.ReplaceAll(c.args, "N", strconv.Itoa(n)))
			fmt.Printf(" %s | %.0f |", seconds(wall), megabytes)
		}
		fmt.Println()
	}

	fmt.Println("\n| `sweep --oracles` | CPU time |\n|---|--:|")
	for _, name := range registry.Names() {
		fmt.Printf("| %s | %s |\n", name, seconds(typical(commandBudget, w.cpu("diffrun sweep --oracles "+name))))
	}
}

// commandBudget is the time after which a command is not run again.
const commandBudget = time.Second

// timeAndMemory gives the wall time of a run of diffrun, and the peak of its largest process.
func (w workshop) timeAndMemory(args string) (wall, megabytes float64) {
	wall = typical(commandBudget, w.wall("env time -q -f %M -o peak diffrun "+args+" > /dev/null"))
	return wall, w.printed("cat peak", 1)() * 1024 / 1e6
}

func (w workshop) writeInputs() {
	random := rand.New(rand.NewPCG(2, 2))
	lines := func(suffix string, usual int, line func(n int) []byte) {
		var text []byte
		for n := 1; n <= 10*usual; n++ {
			text = append(append(text, line(n)...), '\n')
			if n == usual || n == 10*usual {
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

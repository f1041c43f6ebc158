package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
)

// commands times each command once as it is usually run, and those that take
// input at a small size, a usual one and ten times that, where N is the size.
func (w workshop) commands() {
	w.writeInputs()
	w.run(`cc -O2 "$ROOT"/adapters/adapter.c -o adapter && cc -O2 "$ROOT"/adapters/decoder.c -o decoder`)
	fmt.Println("| command | wall time |\n|---|--:|")
	fixed := []string{
		"", "explain 90", "emit nop 11", "check reference", "check --exec ./adapter", "check --exec ./decoder", "sweep --exec ./decoder", "corpus replay", "sweep",
		"check --emulator qemu-x86_64", "cost",
		// One layout alone may be skipped, which is an error, so these have no row among the sizes.
		"fuzz reference/v8 --ops layout --cases 100000", "fuzz --exec 'diffrun serve' --ops layout --cases 100000",
	}
	for _, name := range assembler.Names() {
		fixed = append(fixed, "check "+name)
	}
	for _, args := range fixed {
		fmt.Printf("| `%s` | %s |\n", strings.TrimSpace("diffrun "+args), typical(w.wall("diffrun "+args)))
	}

	fmt.Println("\n| `sweep --oracles` | CPU time |\n|---|--:|")
	for _, name := range registry.Names() {
		fmt.Printf("| %s | %s |\n", name, typical(w.cpu("diffrun sweep --oracles "+name)))
	}

	fmt.Println("\n| command | N = 1 | N = 100,000 | N = 1,000,000 |\n|---|--:|--:|--:|")
	sized := []string{
		"explain - < N.hex", "explain - --format json < N.hex", "serve < N.requests", "emit nop N",
		"fuzz --cases N", "fuzz reference/v8 --cases N", "fuzz --exec ./adapter --cases N",
		"fuzz --exec ./decoder --cases N",
	}
	for _, name := range registry.Names() {
		sized = append(sized, "diff N.hex --oracles "+name)
	}
	for _, args := range sized {
		fmt.Printf("| `%s` |", args)
		for _, size := range sizes {
			fmt.Printf(" %s |", typical(w.wall("diffrun "+strings.ReplaceAll(args, "N", fmt.Sprint(size))+" > /dev/null")))
		}
		fmt.Println()
	}
}

var sizes = []int{1, 100_000, 1_000_000}

func (w workshop) writeInputs() {
	random := rand.New(rand.NewPCG(2, 2))
	for _, size := range sizes {
		codes := [][]byte{{0x90}}
		var requests []byte
		for n := range size {
			if n > 0 {
				codes = append(codes, gen.AppendFamily(nil, random, 64))
			}
			request := layout.Request{Op: layout.Align, Mode: 64, Boundary: 16 << random.IntN(3), Pos: uint64(random.Uint32())}
			requests = append(layout.AppendRequest(fmt.Append(requests, n, " "), request), '\n')
		}
		w.write(fmt.Sprint(size, ".hex"), hexLines(codes))
		w.write(fmt.Sprint(size, ".requests"), requests)
	}
}

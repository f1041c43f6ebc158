package main

import (
	"fmt"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
)

const executions, aboveAllSeeds = 200_000, 20_000

// native compares each native fuzz target with an empty one: under make fuzz, and under a plain go test,
// which puts coverage counters in all that is linked. An empty function in package fuzz shows what those alone cost.
func (w workshop) native() {
	const empty = "./internal/tools/bench/testdata/empty"
	w.run(`sed 's/^package .*/package fuzz/' "$ROOT"/` + empty + `/*_test.go > empty_test.go &&
		echo "{\"Replace\": {\"$ROOT/fuzz/empty_test.go\": \"$PWD/empty_test.go\"}}" > overlay.json &&
		go test -C "$ROOT" -c -fuzz . -overlay "$PWD/overlay.json" -o "$PWD/fuzz.test" ./fuzz &&
		go test -C "$ROOT" -c -fuzz . -o "$PWD/empty.test" ` + empty)
	plain := func(binary, target string) timing {
		return w.perExecution("./" + binary + ` -test.run '^$' -test.fuzz '^` + target + `$' -test.fuzztime "$FUZZ_EXECS"x -test.fuzzminimizetime 200x -test.fuzzcachedir "$FUZZ_DIR"`)
	}
	floor := plain("empty.test", "FuzzEmpty")
	share := func(target timing, goal float64) string {
		c := compare(4*time.Second, target, floor)
		return fmt.Sprintf("%.2f%s", c.ratio, c.verdict(goal))
	}
	fmt.Println("| target | goal | `make fuzz` | `go test -fuzz` |\n|---|--:|--:|--:|")
	fmt.Printf("| an empty function in package `fuzz` | | | %s |\n", share(plain("fuzz.test", "FuzzEmpty"), 0))
	for _, target := range fuzzcase.Targets() {
		goal := 0.5
		if target == fuzzcase.DecodersTarget || target == fuzzcase.ProgramTarget || target == fuzzcase.LayoutTarget {
			goal = 0.25
		}
		guided := w.perExecution(`FUZZ_PACKAGES=./fuzz "$ROOT"/ci/fuzz '` + target + `$'`)
		fmt.Printf("| `%s` | %g | %s | %s |\n", target, goal, share(guided, goal), share(plain("fuzz.test", target), goal))
	}

	const user, userGoal = "./internal/tools/bench/testdata/user", 0.4
	w.run(`go test -C "$ROOT" -c -fuzz . -o "$PWD/user.test" ` + user + ` &&
		go test -C "$ROOT" -c -gcflags=-d=libfuzzer -o "$PWD/lean.test" ` + user)
	fmt.Printf("\n`encodertest.Fuzz` in a user's test, with a goal of %g: %s, and %s with counters only in the user's package.\n",
		userGoal, share(plain("user.test", "FuzzPadding"), userGoal), share(plain("lean.test", "FuzzPadding"), userGoal))
}

// perExecution times a run from the seeds, less one that is just long enough to build the target and replay those.
func (w workshop) perExecution(fuzz string) timing {
	run := func(count int) float64 {
		return w.run(fmt.Sprintf(`export GOMAXPROCS=1 FUZZ_EXECS=%d FUZZ_DIR="$(mktemp -d -p "$PWD")"; %s`, count, fuzz)).cpu
	}
	run(1) // compiles
	return func() float64 { return (run(aboveAllSeeds+executions) - run(aboveAllSeeds)) / executions }
}

package main

import (
	"fmt"
	"time"

	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
)

const executions, aboveAllSeeds = 80_000, 20_000

// native compares each native fuzz target with an empty one, with coverage counters in all that is linked,
// as under a plain go test, and with counters only in the code under test.
func (w workshop) native() {
	const empty, user = "./internal/tools/bench/testdata/empty", "./internal/tools/bench/testdata/user"
	const importer = "./internal/tools/bench/testdata/importer"
	w.run(`sed 's/^package .*/package fuzz/' "$ROOT"/` + empty + `/*_test.go > empty_test.go &&
		echo "{\"Replace\": {\"$ROOT/fuzz/empty_test.go\": \"$PWD/empty_test.go\"}}" > overlay.json &&
		go test -C "$ROOT" -c -fuzz . -overlay "$PWD/overlay.json" -o "$PWD/fuzz.test" ./fuzz &&
		go test -C "$ROOT" -c -fuzz . -o "$PWD/empty.test" ` + empty + ` &&
		go test -C "$ROOT" -c -fuzz . -o "$PWD/importer.test" ` + importer + ` &&
		go test -C "$ROOT" -c -fuzz . -o "$PWD/user.test" ` + user + ` &&
		go test -C "$ROOT" -c -gcflags=-d=libfuzzer -o "$PWD/lean.test" ` + user)
	built := func(binary, target string) timing {
		return w.perExecution("./" + binary + ` -test.run '^$' -test.fuzz '^` + target + `$' -test.fuzztime "$FUZZ_EXECS"x -test.fuzzminimizetime 200x -test.fuzzcachedir "$FUZZ_DIR"`)
	}
	row := func(name string, goal float64, targets ...timing) {
		series := sample(3*time.Second, append(targets, built("empty.test", "FuzzEmpty"))...)
		var cells [2]string
		for i := range targets {
			share := divide(series[len(targets)], series[i]).ratio
			cells[i] = fmt.Sprintf("%.2f", share)
			if share < goal {
				cells[i] += " (missed)"
			}
		}
		fmt.Printf("| %s | %s | %s | %s |\n", name, goalCell(goal, "", true), cells[0], cells[1])
	}

	fmt.Println("| target | goal: at least | plain `go test -fuzz` | with fewer counters |\n|---|--:|--:|--:|")
	row("an empty function that imports `encodertest`", 0, built("importer.test", "FuzzEmpty"))
	row("`encodertest.Fuzz` in a user's test", 0.4, built("user.test", "FuzzPadding"), built("lean.test", "FuzzPadding"))
	row("an empty function in package `fuzz`", 0, built("fuzz.test", "FuzzEmpty"))
	const makeFuzz = `FUZZ_PACKAGES=./fuzz "$ROOT"/ci/fuzz `
	w.run(`FUZZ_EXECS=1 FUZZ_DIR="$PWD/first" ` + makeFuzz + fuzzcase.NopTarget) // compiles for all the targets
	for _, target := range fuzzcase.Targets() {
		goal := 0.5
		if target == fuzzcase.DecodersTarget || target == fuzzcase.ProgramTarget || target == fuzzcase.LayoutTarget {
			goal = 0.25
		}
		row("`"+target+"`", goal, built("fuzz.test", target), w.perExecution(makeFuzz+`'`+target+`$'`))
	}
}

// perExecution times a run from the seeds, less one that is just long enough to build the target and replay those.
func (w workshop) perExecution(fuzz string) timing {
	run := func(count int) float64 {
		return w.run(fmt.Sprintf(`export GOMAXPROCS=1 FUZZ_EXECS=%d FUZZ_DIR="$(mktemp -d -p "$PWD")"; %s`, count, fuzz)).cpu
	}
	return func() float64 { return (run(aboveAllSeeds+executions) - run(aboveAllSeeds)) / executions }
}

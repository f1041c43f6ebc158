package main

import (
	"log"
	"strings"
)

// forgetJumps edits layouts.py so that it never fills in the jumps that a Python expression picks from all of them.
func forgetJumps(picked string) string {
	return `s/^    code = b""/    jumps = [start for start, item, _ in placed if item[0] in NEAR]\n    lost = set(` + picked + `)\n&/;` +
		`s/near, labels) for start/near, {} if start in lost else labels) for start/`
}

// failingChecks compares the check of an adapter that has a planted fault with that of the right one.
// The difference is what it costs to find the cause and shrink its witness.
func (w workshop) failingChecks() {
	w.run(`sed 's/"\\x0f\\x1f\\x00"/"\\x8d\\x76\\x00"/' "$ROOT"/adapters/adapter.c > faulty.c && cc -O2 faulty.c -o faulty`)
	w.failingCheck("the C adapter with a wrong NOP", "./faulty", "./adapter")
	for _, fault := range [][2]string{
		{"forgets its 17th jump and all later ones", forgetJumps("jumps[16:]")},
		{"forgets the jumps past 64 KiB", forgetJumps("start for start in jumps if start - base > 65536")},
		{"exits on each near jump", "s/item, near, {}/item, False, {}/"},
	} {
		w.run(`cp "$ROOT"/adapters/layouts.py . && sed '` + fault[1] + `' layouts.py > faulty.py`)
		w.failingCheck("a Python assembler that "+fault[0], "python3 faulty.py", "python3 layouts.py")
	}
}

func (w workshop) failingCheck(name, faulty, right string) {
	check := func(adapter, verdict string) timing {
		return func() float64 {
			used := w.run("diffrun check --exec '" + adapter + "'")
			if !strings.Contains(used.output, "\n"+verdict+": ") {
				log.Panicf("%s: the verdict on %s is not %s:\n%s", name, adapter, verdict, used.output)
			}
			return used.wall
		}
	}
	overhead("`check` of "+name+", wall time", "`check` without the fault", 3, check(faulty, "FAIL"), check(right, "OK"))
}

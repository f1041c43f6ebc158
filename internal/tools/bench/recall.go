package main

// This file measures how many one-token edits of real label, jump and alignment code the default check catches.
//
// Many edits change nothing that a layout can show, such as one in a mode that the adapter
// does not use. An edit counts as changing behaviour if the library's output differs on any input of
// the check or of a longer fuzzing run, or if its own tests fail. Each survivor is listed, to be read.

import (
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// recallGoal is the percentage to catch, of the edits that change behaviour.
const recallGoal = 90

// A library is real code to edit. Its commands are for the shell, in the workshop.
type library struct {
	name string
	language
	prepare   string               // puts the files to edit in the workshop
	stretches map[string][]stretch // by file
	build     string
	target    string // diffrun's arguments; with RECORD set, the target keeps its input
	fuzzCases int
	replay    string // prints the output for all the input that was kept
	ownTests  string // if they are at hand
}

var libraries = []library{xbyak, goAssembler}

// A fate is what became of one edit.
type fate string

const (
	caught       fate = "caught"
	unusable     fate = "caught as unusable" // the check ends in an error, as when the library fails on all input
	caughtBySize fate = "caught by its size"
	missed       fate = "missed"
	outOfTime    fate = "out of time"
	unchanged    fate = "no change seen"
)

// recall prints a row for each library that is named, or else for all.
func (w workshop) recall(names []string) {
	var survivors strings.Builder
	fmt.Println("| library | edits | change behaviour | `check` | with `--fail-on long-branch` | its own tests |\n|---|--:|--:|--:|--:|--:|")
	for _, l := range libraries {
		if len(names) > 0 && !slices.Contains(names, l.name) {
			continue
		}
		edits := w.buildWithEdits(l)
		w.recordOriginal(l)
		counts := map[fate]int{}
		ownCatches := 0
		for _, e := range edits {
			f, ownTestsFail := w.try(l, e)
			if ownTestsFail {
				ownCatches++
			}
			counts[f]++
			log.Printf("%s: edit %d of %d: %s: %s", l.name, e.number, edits[len(edits)-1].number, f, e.line)
			if f != caught {
				fmt.Fprintf(&survivors, "%s, edit %d, %s: line %s\n", l.name, e.number, f, e.line)
			}
		}
		changed := len(edits) - counts[unchanged]
		catches := counts[caught] + counts[unusable]
		share := func(n int) string { return fmt.Sprintf("%d (%d%%)", n, 100*n/changed) }
		verdict, own := "", "not at hand"
		if 100*catches < recallGoal*changed {
			verdict = " (missed)"
		}
		if l.ownTests != "" {
			own = share(ownCatches)
		}
		fmt.Printf("| %s | %d | %d | %s%s | %s | %s |\n", l.name, len(edits), changed, share(catches), verdict, share(catches+counts[caughtBySize]), own)
	}
	fmt.Printf("\n%s", &survivors)
}

// buildWithEdits builds the library with each edit that compiles.
func (w workshop) buildWithEdits(l library) (all []edit) {
	w.run(l.prepare)
	sources, edits := map[string]string{}, map[string][]edit{}
	for _, file := range slices.Sorted(maps.Keys(l.stretches)) {
		sources[file] = string(must(os.ReadFile(filepath.Join(w.dir, file))))
		edits[file] = editsOf(sources[file], l.stretches[file], len(all)+1)
		all = append(all, edits[file]...)
	}
	for {
		for file, source := range sources {
			w.write(file, []byte(l.withEdits(source, l.stretches[file], edits[file])))
		}
		messages, err := w.shell(l.build).CombinedOutput()
		if err == nil {
			return all
		}
		left := withoutRefused(all, string(messages))
		if len(left) == len(all) {
			log.Panicf("%s: %v\n%s", l.build, err, messages)
		}
		all = left
		for file := range edits {
			edits[file] = withoutRefused(edits[file], string(messages))
		}
	}
}

// checks run in this order, until one fails. The first two are parts of the default check, which
// spare most edits the whole of it. Each has a baseline, since a real library has faults of its own.
var checks = []struct {
	flags string
	fate  fate
}{
	{"--baseline plain.json --mode 64 --ops align", caught},
	{"--baseline plain.json --mode 64", caught},
	{"--baseline plain.json", caught},
	{"--baseline sizes.json --fail-on long-branch", caughtBySize},
}

// recordOriginal writes the baselines, and keeps the inputs and the unedited library's output for them.
func (w workshop) recordOriginal(l library) {
	w.run("export RECORD=1; " + l.diffrun("check", "--out plain.json"))
	w.run("export RECORD=1; " + l.diffrun("fuzz", fmt.Sprint("--ops layout --seed 1 --cases ", l.fuzzCases)))
	w.run(l.diffrun("check", "--fail-on long-branch --out sizes.json"))
	w.run("(" + l.replay + ") > original.out")
	if w.differs(l, "") || w.failedCheck(l, "") != missed || l.ownTests != "" && w.status(l.ownTests) != 0 {
		log.Panicf("%s fails without any edit", l.name)
	}
}

// diffrun is a command on the library. It asks only the model, which alone decides the verdict on an encoder.
func (l library) diffrun(verb, flags string) string {
	return fmt.Sprintf("diffrun %s %s --oracles model %s", verb, l.target, flags)
}

// try gives the fate of an edit, and reports whether the library's own tests catch it.
func (w workshop) try(l library, e edit) (f fate, ownTestsFail bool) {
	edited := fmt.Sprintf("export EDIT=%d; ", e.number)
	ownTestsFail = l.ownTests != "" && w.status(edited+l.ownTests) != 0
	if !ownTestsFail && !w.differs(l, edited) {
		return unchanged, false
	}
	return w.failedCheck(l, edited), ownTestsFail
}

func (w workshop) differs(l library, edited string) bool {
	return w.status(edited+"("+l.replay+") | cmp -s - original.out") != 0
}

func (w workshop) failedCheck(l library, edited string) fate {
	for _, c := range checks {
		switch w.status(edited + l.diffrun("check", c.flags)) {
		case 0:
		case 1:
			return c.fate
		case 2:
			return unusable
		default:
			return outOfTime
		}
	}
	return missed
}

// patience is how many seconds one command may take on an edited library, which can be slow on every request.
const patience = "300"

// status runs a command and returns its exit status. That is none of diffrun's if it ran out of time.
func (w workshop) status(command string) int {
	cmd := exec.Command("timeout", "--kill-after=5", patience, "sh", "-c", command)
	cmd.Dir = w.dir
	cmd.Env = w.env
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Panic(err)
	}
	return cmd.ProcessState.ExitCode()
}

// Bench prints the tables of docs/performance.md, and that of planted faults in docs/scan.md. Run it with
// `make bench` on an idle machine. An argument picks some parts, as in "ratios,library". Programs may follow
// "planted", and libraries "recall".
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	w := newWorkshop(must(os.Getwd()))
	defer os.RemoveAll(w.dir)
	subjects := os.Args[min(2, len(os.Args)):]
	if len(subjects) > 0 {
		plantedPrograms = subjects
	}
	parts := map[string]func(){
		"ratios":    w.ratios,
		"native":    w.native,
		"commands":  w.commands,
		"library":   w.library,
		"witnesses": w.witnesses,
		"planted":   func() { planted(plantedPrograms) },
		"recall":    func() { w.recall(subjects) },
	}
	all := []string{"ratios", "native", "commands", "library", "witnesses", "planted", "recall"}
	chosen := all
	if len(os.Args) > 1 {
		chosen = strings.Split(os.Args[1], ",")
	}
	if slices.ContainsFunc(chosen, func(name string) bool { return parts[name] == nil }) {
		log.Panicf("the parts are %s", strings.Join(all, ", "))
	}
	for _, name := range chosen {
		fmt.Printf("\n## %s\n\n", name)
		parts[name]()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

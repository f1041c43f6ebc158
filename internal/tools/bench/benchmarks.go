package main

// This file turns the output of Go's own benchmarks into tables.

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A benchmark is one line of go test -bench: its name with the package's, and each figure by its unit.
type benchmark struct {
	name    string
	figures map[string]float64
}

var benchmarkLine = regexp.MustCompile(`^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)`)

func (w workshop) benchmarks(pattern, duration, packages string) (all []benchmark) {
	var inPackage string
	for line := range strings.Lines(w.run(`go test -C "$ROOT" -p 1 -run '^$' -bench '` + pattern + `' -benchtime ` + duration + " " + packages).output) {
		if name, found := strings.CutPrefix(line, "pkg: "); found {
			inPackage = path.Base(strings.TrimSpace(name))
		}
		match := benchmarkLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		b := benchmark{inPackage + "." + match[1], map[string]float64{}}
		for fields := strings.Fields(match[2]); len(fields) >= 2; fields = fields[2:] {
			b.figures[fields[1]] = must(strconv.ParseFloat(fields[0], 64))
		}
		all = append(all, b)
	}
	return all
}

func (w workshop) library() {
	const packages = "./encoder/... ./decodertest ./internal/report ./internal/report/render"
	fmt.Println("| benchmark | time |\n|---|--:|")
	for _, b := range w.benchmarks("^Benchmark(Append|NopRunLen|Build|Check|Merge|.*10000Findings)$", "200ms", packages) {
		if perItem, ok := b.figures["ns/item"]; ok {
			fmt.Printf("| `%s` | %s an item |\n", b.name, seconds(perItem/1e9))
		} else {
			fmt.Printf("| `%s` | %s |\n", b.name, seconds(b.figures["ns/op"]/1e9))
		}
	}
	fmt.Println()
	w.items()
}

func (w workshop) witnesses() {
	fmt.Println("| benchmark | faults | found | median | worst |\n|---|--:|--:|--:|--:|")
	for _, b := range w.benchmarks("Witnesses", "1x", "./internal/run ./decodertest") {
		fmt.Printf("| `%s` | %.0f | %.0f%% | %s | %s |\n",
			b.name, b.figures["faults"], b.figures["%found"], seconds(b.figures["median-ms"]/1e3), seconds(b.figures["worst-ms"]/1e3))
	}
}

// Bench prints the tables of docs/performance.md, and that of planted faults in docs/scan.md. Run it with
// `make bench` on an idle machine. An argument picks one table; programs may follow "planted", and libraries "recall".
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// rounds is how often each side runs, in turn, so that both meet the same noise.
const rounds = 15

// A workshop is a scratch folder in which shell commands run, with diffrun on PATH and the repository at $ROOT.
type workshop struct {
	dir string
	env []string
}

func main() {
	root := must(os.Getwd())
	w := workshop{must(os.MkdirTemp("", "nopdiff-bench")), append(os.Environ(), "ROOT="+root, "PATH="+root+"/bin:"+os.Getenv("PATH"))}
	defer os.RemoveAll(w.dir)
	if len(os.Args) > 2 {
		plantedPrograms = os.Args[2:]
	}
	w.run(`for name in adapter decoder; do cc -O2 "$ROOT"/adapters/$name.c -o $name || exit; done`)
	for _, table := range []struct {
		name  string
		print func()
	}{
		{"ratios", w.ratios},
		{"native", w.native},
		{"commands", w.commands},
		{"library", w.benchmarks("^Benchmark(Append|NopRunLen|Build|Check|Merge|.*10000Findings)$", "200ms", "./encoder/... ./decodertest ./internal/report/...")},
		{"witnesses", w.benchmarks("Witnesses", "1x", "./internal/run ./decodertest")},
		{"planted", func() { planted(plantedPrograms) }},
		{"recall", func() { w.recall(os.Args[min(2, len(os.Args)):]) }},
	} {
		if len(os.Args) == 1 || os.Args[1] == table.name {
			fmt.Printf("\n## %s\n\n", table.name)
			table.print()
		}
	}
}

func (w workshop) benchmarks(pattern, duration, packages string) func() {
	return func() {
		for line := range strings.Lines(w.run(`go test -C "$ROOT" -p 1 -run '^$' -bench '` + pattern + `' -benchtime ` + duration + " " + packages).output) {
			if strings.HasPrefix(line, "Benchmark") || strings.HasPrefix(line, "pkg:") {
				fmt.Print(line)
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// A usage is what a command and its children took, in seconds.
type usage struct {
	wall, cpu float64
	output    string
}

// run runs a command that may report findings, but must do its job.
func (w workshop) run(command string) usage {
	var output, complaints bytes.Buffer
	cmd := w.shell(command)
	cmd.Stdout, cmd.Stderr = &output, &complaints
	start := time.Now()
	if err := cmd.Run(); err != nil && (cmd.ProcessState.ExitCode() != 1 || !strings.Contains(command, "diffrun")) {
		log.Panicf("%s: %v\n%s%s", command, err, &output, &complaints)
	}
	return usage{time.Since(start).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), output.String()}
}

func (w workshop) shell(command string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

func (w workshop) write(name string, data []byte) {
	must(0, os.WriteFile(filepath.Join(w.dir, name), data, 0o666))
}

// A timing measures something once, in seconds.
type timing func() float64

func (w workshop) wall(command string) timing { return func() float64 { return w.run(command).wall } }
func (w workshop) cpu(command string) timing  { return func() float64 { return w.run(command).cpu } }

// printed is the time that a peer prints first, multiplied.
func (w workshop) printed(command string, times int) timing {
	return func() float64 {
		return float64(times) * must(strconv.ParseFloat(strings.Fields(w.run(command).output)[0], 64))
	}
}

// sample runs the timings in turn, for all the rounds or until the time is spent. It returns a series for each.
func sample(budget time.Duration, timings ...timing) [][]float64 {
	series := make([][]float64, len(timings))
	for round, start := 0, time.Now(); round < rounds && time.Since(start) < budget; round++ {
		for i, measure := range timings {
			series[i] = append(series[i], measure())
		}
	}
	return series
}

// A comparison is how many times as fast we are as they: the median of the rounds, and its range.
type comparison struct{ ours, theirs, ratio, least, most float64 }

func compare(budget time.Duration, ours, theirs timing) comparison {
	series := sample(budget, ours, theirs)
	var ratios []float64
	for round := range series[0] {
		ratios = append(ratios, series[1][round]/series[0][round])
	}
	return comparison{median(series[0]), median(series[1]), median(ratios), slices.Min(ratios), slices.Max(ratios)}
}

func (c comparison) verdict(goal float64) string {
	if c.ratio < goal {
		return " (missed)"
	}
	return ""
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func typical(measure timing) string { return seconds(median(sample(2*time.Second, measure)[0])) }

func seconds(s float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if s >= 1 {
			return fmt.Sprintf("%.3g %s", s, unit)
		}
		s *= 1000
	}
	return fmt.Sprintf("%.3g ns", s)
}

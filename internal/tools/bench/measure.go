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

// rounds is how often each side runs at most. The sides take turns, so that both meet the same noise.
const rounds = 15

// A workshop is a scratch folder in which shell commands run, with diffrun on PATH and the repository at $ROOT.
type workshop struct {
	dir string
	env []string
}

// newWorkshop starts with the two C adapters, built.
func newWorkshop(root string) workshop {
	w := workshop{must(os.MkdirTemp("", "nopdiff-bench")), append(os.Environ(), "ROOT="+root, "PATH="+root+"/bin:"+os.Getenv("PATH"))}
	w.run(`for name in adapter decoder; do cc -O2 "$ROOT"/adapters/$name.c -o $name || exit; done`)
	return w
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

// A comparison is one series of times divided by another: the median of the rounds, and their range.
type comparison struct{ ratio, least, most float64 }

func divide(times, by []float64) comparison {
	var ratios []float64
	for round := range times {
		ratios = append(ratios, times[round]/by[round])
	}
	return comparison{median(ratios), slices.Min(ratios), slices.Max(ratios)}
}

// goalCell shows a goal, and says if it was missed. Zero stands for no goal.
func goalCell(goal float64, unit string, met bool) string {
	switch {
	case goal == 0:
		return ""
	case met:
		return fmt.Sprintf("%g%s", goal, unit)
	}
	return fmt.Sprintf("%g%s (missed)", goal, unit)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func typical(budget time.Duration, measure timing) float64 { return median(sample(budget, measure)[0]) }

func seconds(s float64) string {
	for _, unit := range []string{"s", "ms", "µs"} {
		if s >= 0.9995 { // anything more would be rounded to 1000 of the next unit
			return fmt.Sprintf("%.3g %s", s, unit)
		}
		s *= 1000
	}
	return fmt.Sprintf("%.3g ns", s)
}

package main

import (
	"bytes"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

const (
	libLLVM = `"$(ldd "$(command -v llvm-mc)" | grep -o '/.*/libLLVM[^ ]*')"`
	diff    = "diffrun diff family.txt --oracles capstone,zydis --format json --jobs "
)

// rowBudget is the time after which a row of the ratios starts no further round.
const rowBudget = 4 * time.Second

// ratios compares nopdiff with the least work that its job needs, and then with other ways to do the job.
func (w workshop) ratios() {
	w.run(`cc -O2 "$ROOT"/internal/tools/bench/peers/floor.c -o floor -lcapstone -lZydis &&
		cc -O2 "$ROOT"/internal/tools/bench/peers/step.c -o step && cc -O2 "$ROOT"/internal/tools/bench/peers/fault.c -o fault &&
		c++ -O2 "$ROOT"/internal/tools/bench/peers/xbyak.cpp -o xbyak`)
	candidates, running := w.writeFamily()

	fmt.Println("| nopdiff | floor | ours | floor's | times as long | range | rounds | goal: at most |\n|---|---|--:|--:|--:|--:|--:|--:|")
	w.failingChecks()
	w.layouts("gas", "as", "", 60_000, 1.6)
	w.layouts("llvm-mc", "llvm-mc", "-filetype=obj", 20_000, 2)
	for _, tool := range [][2]string{{"ld", "ld"}, {"gold", "ld.gold"}, {"lld", "ld.lld"}, {"mold", "mold"}} {
		check, replay := "diffrun check "+tool[0], w.recordLinks(tool[0], tool[1])
		overhead("`check "+tool[0]+"`, wall time", "the same runs of the assembler and the linker, one after another", 2, w.wall(check), w.wall(replay))
		overhead("the same, CPU time", "the same", 0, w.cpu(check), w.cpu(replay))
	}
	w.adapterCampaign()
	overhead("`diff --oracles capstone,zydis`, CPU time", "a C loop over the two decoders", 1.3, w.cpu(diff+"1"), w.printed("./floor < family.bin", 1))
	overhead("the same, with the lines in order", "the same", 1.3,
		w.cpu(strings.Replace(diff, "family", "sorted", 1)+"1"), w.printed("./floor < sorted.bin", 1))
	overhead("`sweep --oracles cpu`, CPU time", "its faults alone", 1.3, w.cpu("diffrun sweep --oracles cpu"), w.printed("./fault", sweepFaults()))

	fmt.Println("\n| nopdiff | other way | ours | theirs | times as fast | range | rounds | goal: at least |\n|---|---|--:|--:|--:|--:|--:|--:|")
	w.speedups(candidates, running)
}

// overhead prints how many times as long we take as a floor.
func overhead(ours, floor string, goal float64, ourTime, floorTime timing) {
	series := sample(rowBudget, ourTime, floorTime)
	c := divide(series[0], series[1])
	printRatio(ours, floor, series, c, goalCell(goal, "", c.ratio <= goal))
}

// speedup prints how many times as fast we are as another way.
func speedup(ours, theirs string, goal float64, ourTime, theirTime timing) {
	series := sample(rowBudget, ourTime, theirTime)
	c := divide(series[1], series[0])
	printRatio(ours, theirs, series, c, goalCell(goal, "", c.ratio >= goal))
}

func printRatio(ours, theirs string, series [][]float64, c comparison, goal string) {
	fmt.Printf("| %s | %s | %s | %s | %.3g | %.3g to %.3g | %d | %s |\n",
		ours, theirs, seconds(median(series[0])), seconds(median(series[1])), c.ratio, c.least, c.most, len(series[0]), goal)
}

// writeFamily writes the inputs of diff. It returns how many there are, and how many of them do not fault.
func (w workshop) writeFamily() (candidates, running int) {
	family := nopFamily()
	valid := slices.DeleteFunc(slices.Clone(family), func(code []byte) bool { return model.Decode(code, 64).Class == oracle.Invalid })
	for name, codes := range map[string][][]byte{"family": family, "sorted": slices.SortedFunc(slices.Values(family), bytes.Compare)} {
		w.write(name+".bin", slices.Concat(codes...))
		w.write(name+".txt", hexLines(codes))
	}
	w.write("running.txt", hexLines(valid))

	count := strings.Fields(w.run("./floor < family.bin").output)[1]
	if !strings.Contains(w.run(diff+"1").output, `"boundary_disagreements": `+count+",") {
		log.Panicf("diffrun does not count the floor's %s disagreements", count)
	}
	return len(family), len(valid)
}

func (w workshop) speedups(candidates, running int) {
	const step = "taskset -c 0 ./step" // on one core it is several times as fast as on two
	const onCPU = "diffrun diff --oracles model,cpu --jobs 1 "
	speedup("`diff --oracles model,cpu --jobs 1`", "single-stepping, extrapolated", 10, w.wall(onCPU+"family.txt"), w.printed(step, candidates))
	speedup("the same, on what does not fault", "the same", 100, w.wall(onCPU+"running.txt"), w.printed(step, running))

	decoder := must(zydis.Open(""))
	defer decoder.Close()
	batch := acceptedBy(decoder)
	speedup("the model, random instructions", "Zydis, minimal mode", 3, judging(model.New(), batch), judging(decoder, batch))
	for _, longest := range []int{15, 63, 4096} {
		speedup(fmt.Sprintf("`AppendNop`, n in 1..%d", longest), "Xbyak", 2, appendingNops(longest), w.printed(fmt.Sprint("./xbyak ", longest), 1))
	}
	nops := nopsOfEveryStyle()
	speedup("`IsNop`", "x86asm", 20, asking(nops, countByIsNop), asking(nops, countByX86asm))
	w.run("diffrun scan " + libLLVM) // The row has time for one round only, which must not read the file from the disk.
	speedup("`scan` of libLLVM, CPU time", "`objdump -d`", 20, w.cpu("diffrun scan "+libLLVM), w.cpu("objdump -d "+libLLVM+" > /dev/null"))

	const explain = "diffrun explain - --format json < running.txt > /dev/null"
	speedup("`diff --oracles capstone,zydis --jobs 2`, wall time", "`--jobs 1`", 1.8, w.wall(diff+"2"), w.wall(diff+"1"))
	speedup("`explain` on many lines, wall time", "the same on one core", 1.5, w.wall(explain), w.wall("taskset -c 0 "+explain))
}

func (w workshop) adapterCampaign() {
	const campaign = "diffrun fuzz --cases 500000 --exec "
	w.run(campaign + "'tee -a asked | ./adapter'")
	overhead("`fuzz` of the C adapter, wall time", "the adapter alone, into a pipe", 0, w.wall(campaign+"./adapter"), w.wall("./adapter < asked | cat > /dev/null"))
}

// layouts compares a campaign with the runs of the assembler that it makes. The times are those of one judged layout.
func (w workshop) layouts(name, tool, flags string, cases int, goal float64) {
	w.write("keep", []byte("#!/bin/sh\nfor a; do case $a in *.s) cp \"$a\" kept/$$.s; esac; done\nexec "+tool+" \"$@\"\n"))
	fuzz := fmt.Sprintf("diffrun fuzz %s --ops layout --mode 64 --format json --cases %d", name, cases)
	output := w.run(`rm -rf kept; mkdir kept; sed -i "s,kept/,$PWD/kept/," keep; chmod +x keep; ` + fuzz + " --tool ./keep").output
	judged := float64(must(report.Read(strings.NewReader(output))).Cases)
	perLayout := func(command string) timing {
		return func() float64 { return w.run(command).cpu / judged }
	}
	replay := "for f in kept/*; do " + tool + " " + flags + " $f -o out.o 2> /dev/null || :; done" // some layouts are refused
	overhead("a layout of `fuzz "+name+"`, CPU time", "the assembler alone, on the same files", goal, perLayout(fuzz), perLayout(replay))
}

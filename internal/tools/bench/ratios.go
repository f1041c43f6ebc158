package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/arch/x86/x86asm"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/cpu"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

// firstRelease is what the goals for sweep and fuzz are multiples of, and what nothing may be a tenth slower than.
const firstRelease = "efb6c78"

const libLLVM = `"$(ldd "$(command -v llvm-mc)" | grep -o '/.*/libLLVM[^ ]*')"`

func (w workshop) ratios() {
	w.run(`cc -O2 "$ROOT"/internal/tools/bench/peers/floor.c -o floor -lcapstone -lZydis &&
		cc -O2 "$ROOT"/internal/tools/bench/peers/step.c -o step && cc -O2 "$ROOT"/internal/tools/bench/peers/fault.c -o fault &&
		c++ -O2 "$ROOT"/internal/tools/bench/peers/xbyak.cpp -o xbyak`)
	w.run(`mkdir first && git -C "$ROOT" archive ` + firstRelease + ` | tar -xC first && go build -C first ./cmd/diffrun &&
		cc -O2 first/adapters/adapter.c -o first/adapter`)
	family := nopFamily()
	running := slices.DeleteFunc(slices.Clone(family), func(code []byte) bool { return model.Decode(code, 64).Class == oracle.Invalid })
	for name, codes := range map[string][][]byte{"family": family, "sorted": slices.SortedFunc(slices.Values(family), bytes.Compare)} {
		w.write(name+".bin", slices.Concat(codes...))
		w.write(name+".txt", hexLines(codes))
	}
	w.write("running.txt", hexLines(running))

	const diff = "diffrun diff family.txt --oracles capstone,zydis --format json --jobs "
	count := strings.Fields(w.run("./floor < family.bin").output)[1]
	if !strings.Contains(w.run(diff+"1").output, `"boundary_disagreements": `+count+",") {
		log.Panicf("diffrun does not count the floor's %s disagreements", count)
	}

	fmt.Println("| nopdiff | baseline | ours | theirs | times as fast | range | goal |\n|---|---|--:|--:|--:|--:|--:|")
	row := func(ours, theirs string, goal float64, ourTime, theirTime timing) {
		c, aim := compare(20*time.Second, ourTime, theirTime), ""
		if goal > 0 {
			aim = fmt.Sprintf("%.3g%s", goal, c.verdict(goal))
		}
		fmt.Printf("| %s | %s | %s | %s | %.3g | %.3g to %.3g | %s |\n", ours, theirs, seconds(c.ours), seconds(c.theirs), c.ratio, c.least, c.most, aim)
	}
	sinceFirst := func(name string, goal float64, measure func(string) timing, command string) {
		row(name, "the first release", goal, measure(command), measure("first/"+command))
	}
	row("`diff --oracles capstone,zydis`, CPU time", "the C floor", 1/1.3, w.cpu(diff+"1"), w.printed("./floor < family.bin", 1))
	row("the same, with the lines in order", "the C floor", 1/1.3,
		w.cpu(strings.Replace(diff, "family", "sorted", 1)+"1"), w.printed("./floor < sorted.bin", 1))
	row("the first with `--jobs 2`, wall time", "`--jobs 1`", 1.8, w.wall(diff+"2"), w.wall(diff+"1"))
	sinceFirst("the first again", 0.9, w.cpu, diff+"1")
	const step = "taskset -c 0 ./step" // on one core it is several times as fast as on two
	const onCPU = "diffrun diff --oracles model,cpu --jobs 1 "
	row("`diff --oracles model,cpu --jobs 1`", "single-stepping", 10, w.wall(onCPU+"family.txt"), w.printed(step, len(family)))
	row("the same, on what does not fault", "single-stepping", 100, w.wall(onCPU+"running.txt"), w.printed(step, len(running)))
	sinceFirst("`sweep`, CPU time", 2, w.cpu, "diffrun sweep")
	row("`sweep --oracles cpu`, CPU time", "its faults alone", 1/1.3, w.cpu("diffrun sweep --oracles cpu"), w.printed("./fault", sweepFaults()))

	decoder := must(zydis.Open(""))
	defer decoder.Close()
	batch := acceptedBy(decoder)
	row("the model, random instructions", "Zydis, minimal mode", 3, judging(model.New(), batch), judging(decoder, batch))
	for _, longest := range []int{15, 63, 4096} {
		row(fmt.Sprintf("`AppendNop`, n in 1..%d", longest), "Xbyak", 2, appendingNops(longest), w.printed(fmt.Sprint("./xbyak ", longest), 1))
	}
	nops := nopsOfEveryStyle()
	row("`IsNop`", "x86asm", 20, asking(nops, countByIsNop), asking(nops, countByX86asm))
	row("`scan` of libLLVM, CPU time", "`objdump -d`", 20, w.cpu("diffrun scan "+libLLVM), w.cpu("objdump -d "+libLLVM+" > /dev/null"))
	sinceFirst("the same", 0.9, w.cpu, "diffrun scan "+libLLVM)

	const explain = "diffrun explain - --format json < running.txt > /dev/null"
	row("`explain` on many lines, wall time", "the same on one core", 1.5, w.wall(explain), w.wall("taskset -c 0 "+explain))
	const campaign = "diffrun fuzz --cases 1000000 --exec "
	w.run(campaign + "'tee -a asked | ./adapter'")
	row("`fuzz --exec` on the C adapter, wall time", "the first release and its adapter", 5, w.wall(campaign+"./adapter"), w.wall("first/"+campaign+"first/adapter"))
	row("the same", "the first release and today's adapter", 0, w.wall(campaign+"./adapter"), w.wall("first/"+campaign+"./adapter"))
	row("the same", "the adapter alone, into a pipe", 0, w.wall(campaign+"./adapter"), w.wall("./adapter < asked | cat > /dev/null"))
	for _, tool := range [][3]string{{"gas", "as", ""}, {"llvm-mc", "llvm-mc", "-filetype=obj"}} {
		ours, sameFiles, processEach := w.layouts(tool[0], tool[1], tool[2])
		row("`fuzz "+tool[0]+" --ops layout`, CPU time", "the tool alone on the same files", 0.5, ours, sameFiles)
		row("the same", "the tool alone, a process for each layout", 15, ours, processEach)
	}
	for _, tool := range [][2]string{{"ld", "ld"}, {"gold", "ld.gold"}, {"lld", "ld.lld"}, {"mold", "mold"}} {
		check, replay := "diffrun check "+tool[0], w.recordLinks(tool[0], tool[1])
		row("`check "+tool[0]+"`, wall time", "the same runs of the assembler and the linker, one after another", 0.5, w.wall(check), w.wall(replay))
		row("the same, CPU time", "the same", 0, w.cpu(check), w.cpu(replay))
	}
}

// layouts times one judged layout: in a campaign, in the files of that campaign, and in files of one.
func (w workshop) layouts(name, tool, flags string) (ours, sameFiles, processEach timing) {
	const alone = 100
	w.write("keep", []byte("#!/bin/sh\nfor a; do case $a in *.s) cp \"$a\" $KEEP/$$.s; esac; done\nexec "+tool+" \"$@\"\n"))
	fuzz := "diffrun fuzz " + name + " --ops layout --mode 64 --format json --cases "
	output := w.run("rm -rf all one; mkdir all one; chmod +x keep; KEEP=all " + fuzz + "100000 --tool ./keep").output
	judged := float64(must(report.Read(strings.NewReader(output))).Cases)
	w.run(fmt.Sprintf(`awk '/^.section/ { if (++n > %d) exit } n { print > "one/" n ".s" }' "$(ls -S all/* | head -1)"`, alone))
	per := func(count float64, command string) timing {
		return func() float64 { return w.run(command).cpu / count }
	}
	assemble := "; do " + tool + " " + flags + " $f -o out.o || :; done" // some files only try spellings
	return per(judged, fuzz+"100000"), per(judged, "for f in all/*"+assemble), per(alone, "for f in one/*"+assemble)
}

// sweepFaults counts the candidates of the default sweep that this CPU finds invalid.
func sweepFaults() (count int) {
	processor, sweep := must(cpu.Open()), gen.NewSweep([]oracle.Mode{oracle.Mode32, oracle.Mode64}, 2, nil)
	defer processor.Close()
	for done := false; !done; {
		var batch oracle.Batch
		done = sweep.Fill(context.Background(), &batch) != nil
		results := make([]oracle.Result, len(batch.Inputs))
		must(0, processor.Judge(batch, results))
		count += len(slices.DeleteFunc(results, func(r oracle.Result) bool { return r.Class != oracle.Invalid }))
	}
	return count
}

// nopFamily is 90 and 0F 18..1F with every ModRM, after up to two prefixes, filled to 15 bytes and shuffled.
func nopFamily() [][]byte {
	runs := []string{""}
	for _, first := range []byte(gen.Prefixes(64)) {
		runs = append(runs, string([]byte{first}))
		for _, second := range []byte(gen.Prefixes(64)) {
			runs = append(runs, string([]byte{first, second}))
		}
	}
	var all [][]byte
	for _, run := range runs {
		add := func(body ...byte) {
			all = append(all, append(append(make([]byte, 0, 15), run...), body...)[:15])
		}
		add(0x90)
		for n := range 8 * 256 {
			add(0x0f, 0x18+byte(n>>8), byte(n))
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func hexLines(codes [][]byte) (text []byte) {
	for _, code := range codes {
		text = append(hex.AppendEncode(text, code), '\n')
	}
	return text
}

func acceptedBy(decoder oracle.Oracle) oracle.Batch {
	batch := oracle.Batch{Mode: 64}
	for random := rand.New(rand.NewPCG(1, 2)); len(batch.Inputs) < 1<<19; {
		code := gen.AppendGeneral(nil, random, 64)
		if must(oracle.JudgeOne(decoder, 64, code)).Status == oracle.Accepted {
			batch.Inputs = append(batch.Inputs, oracle.NewInput(code))
		}
	}
	return batch
}

func each(calls int, work func()) timing {
	return func() float64 {
		start := time.Now()
		work()
		return time.Since(start).Seconds() / float64(calls)
	}
}

func judging(o oracle.Oracle, batch oracle.Batch) timing {
	out := make([]oracle.Result, len(batch.Inputs))
	return each(len(out), func() { must(0, o.Judge(batch, out)) })
}

func appendingNops(longest int) timing {
	var lengths [1 << 16]int
	random := rand.New(rand.NewPCG(1, 3))
	for i := range lengths {
		lengths[i] = 1 + random.IntN(longest)
	}
	const calls = 1 << 22
	e, code := must(encoder.New(encoder.Mode64, encoder.Intel)), make([]byte, 0, longest)
	return each(calls, func() {
		for i := range calls {
			code = e.AppendNop(code[:0], lengths[i%len(lengths)])
		}
	})
}

// nopsOfEveryStyle is the NOPs that encoders emit, in random order.
func nopsOfEveryStyle() [][]byte {
	nops := make([][]byte, 1<<12)
	random := rand.New(rand.NewPCG(1, 4))
	for i := range nops {
		style := []encoder.Style{encoder.V8, encoder.Intel, encoder.LLVM10, encoder.LLVM15}[i%4]
		nops[i] = must(encoder.New(encoder.Mode64, style)).AppendNop(nil, 1+random.IntN(15))
	}
	return nops
}

func countByIsNop(codes [][]byte) (nops int) {
	for _, code := range codes {
		if encoder.IsNop(code, encoder.Mode64) {
			nops++
		}
	}
	return nops
}

func countByX86asm(codes [][]byte) (nops int) {
	for _, code := range codes {
		if inst, err := x86asm.Decode(code, 64); err == nil && inst.Op == x86asm.NOP {
			nops++
		}
	}
	return nops
}

func asking(nops [][]byte, count func([][]byte) int) timing {
	const passes = 200
	return each(passes*len(nops), func() {
		for range passes {
			if count(nops) != len(nops) {
				log.Panic("a NOP was taken for none")
			}
		}
	})
}

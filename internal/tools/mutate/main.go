// Mutate runs the native fuzz targets' seeds on each mutant that Gremlins has
// listed, and the package's own tests on those that survive. ci/mutate starts it:
//
//	mutate WORK PATTERN PACKAGE...
package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// equivalents has a line for each mutant that changes no behaviour: its name, " # ", and why.
//
//go:embed equivalent.txt
var equivalents string

// leastNative is the percentage of all mutants, equivalent or not, that the native targets must kill.
const leastNative = 90

// planted are faults that no swap of an operator makes. The native targets must kill each.
var planted = []struct{ name, file, right, wrong string }{
	{"NopRunLen swallows 91..97", "encoder/isnop.go", "code[total] == 0x90", "code[total]&^7 == 0x90"},
	{"a filler's SIB scale is ignored", "oracle/model/classify.go", " && in.SIB>>6 == 0", ""},
	{"a filler's REX.R is ignored", "oracle/model/classify.go", "in.extend(in.ModRM>>3&7, rexR)", "int(in.ModRM>>3&7)"},
}

func main() {
	log.SetFlags(0)
	work, pattern := os.Args[1], must(regexp.Compile(os.Args[2]))
	listed := map[string]bool{}
	for line := range strings.Lines(equivalents) {
		name, _, _ := strings.Cut(line, " # ")
		listed[name] = true
	}
	faults := 0
	complain := func(what, name string) {
		faults++
		fmt.Printf("%s: %s\n", what, name)
	}
	var all, native, others int
	for _, dir := range os.Args[3:] {
		source := load(dir)
		mutants := source.mutants(filepath.Join(work, dir, "mutants.json"))
		together := build{work: work, files: source.switchable(mutants)}
		if !together.passes("fuzz", 0) || !together.passes(dir, 0) {
			log.Fatalf("the tests fail with no mutant of %s:\n%s", dir, together.output)
		}
		for _, m := range mutants {
			equivalent := listed[m.name]
			if delete(listed, m.name); !pattern.MatchString(m.name) {
				continue
			}
			b := &together
			if m.body == nil {
				b = &build{work: work, files: map[string]string{m.path: m.text(source.files[m.path])}}
			}
			switch all++; {
			case !b.passes("fuzz", m.id):
				native++
			case !b.passes(dir, m.id):
				others++
				fmt.Println("killed by unit tests alone:", m.name)
			default:
				if !equivalent {
					complain("SURVIVES", m.name)
				}
				continue
			}
			if equivalent {
				complain("KILLED, BUT LISTED AS EQUIVALENT", m.name)
			}
		}
	}
	for name := range listed {
		complain("LISTED, BUT NO MUTANT", name)
	}
	for _, p := range planted {
		text := string(must(os.ReadFile(p.file)))
		b := build{work: work, files: map[string]string{p.file: strings.Replace(text, p.right, p.wrong, 1)}}
		if pattern.MatchString(p.name) && b.passes("fuzz", 0) {
			complain("SURVIVES THE NATIVE TARGETS, OR IS NO LONGER PLANTED", p.name)
		}
	}
	fmt.Printf("%d mutants compile: the native targets kill %d (%.1f%%), unit tests %d more, and %d survive\n",
		all, native, 100*float64(native)/float64(max(all, 1)), others, all-native-others)
	if faults > 0 || os.Args[2] == "." && 100*native < leastNative*all {
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// A build is the module with some files replaced.
type build struct {
	work   string
	files  map[string]string
	tests  map[string]string // the test binary of each package, once it is needed
	output []byte            // of the last run
}

func (b *build) compile(dir string) string {
	folder, replaced := must(os.MkdirTemp(b.work, "")), map[string]string{}
	for path, text := range b.files {
		replaced[path] = filepath.Join(folder, filepath.Base(path))
		must(0, os.WriteFile(replaced[path], []byte(text), 0o666))
	}
	overlay, binary := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "test")
	must(0, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replaced})), 0o666))
	cmd := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, "./"+dir)
	cmd.Stderr = os.Stderr
	must(0, cmd.Run())
	return binary
}

// passes runs the tests of a package on one mutant; of package fuzz, only the targets.
func (b *build) passes(dir string, mutant int) bool {
	if b.tests == nil {
		b.tests = map[string]string{}
	}
	if b.tests[dir] == "" {
		b.tests[dir] = b.compile(dir)
	}
	seconds, run := "20", "."
	if dir == "fuzz" {
		seconds, run = "3", "^Fuzz"
	}
	// An endless loop meets a limit on CPU time or memory, which a busy machine does not.
	cmd := exec.Command("prlimit", "--cpu="+seconds, "--data=2000000000", "--core=0", b.tests[dir], "-test.failfast", "-test.run", run)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOMAXPROCS=1", mutantVariable+"="+strconv.Itoa(mutant))
	var err error
	b.output, err = cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		log.Panic(err)
	}
	return err == nil
}

package main

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/scan"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// plantedGoal is the percentage of each fill that scan must find in each program.
const plantedGoal = 97

// mostSites bounds the work on a large program, of whose sites an even sample is taken.
const mostSites = 200

var plantedPrograms = []string{"gzip", "dash", "sed"}

// A fill is wrong padding of any length: one byte over and over, and then a tail.
type fill struct {
	name string
	body byte
	tail string
}

var fills = []fill{
	{"wrong LEA", 0x90, "\x8d\x76\x00"}, {"zeros", 0x00, ""}, {"`F0 90`", 0x90, "\xf0\x90"}, {"`41 90`", 0x90, "\x41\x90"}, {"INT3", 0xcc, ""},
}

// A site is a NOP of 3 bytes or more that execution falls into.
type site struct {
	address      uint64
	offset, size int
}

// planted prints how many faults scan finds when they are put into 64-bit ELF programs one at a time.
func planted(programs []string) {
	fmt.Print("| program | sites |")
	for _, f := range fills {
		fmt.Printf(" %s |", f.name)
	}
	fmt.Println("\n|---|--:|" + strings.Repeat("--:|", len(fills)))
	for _, program := range programs {
		content, sites := sitesOf(program)
		fmt.Printf("| %s | %d |", filepath.Base(program), len(sites))
		for _, f := range fills {
			found, verdict := len(sites)-len(f.missed(content, sites)), ""
			if 100*found < plantedGoal*len(sites) {
				verdict = " (missed)"
			}
			fmt.Printf(" %d%s |", found, verdict)
		}
		fmt.Println()
	}
}

var (
	listedNop = regexp.MustCompile(`\bnop|xchg +%ax,%ax`)
	// A call is among these because nothing but the scanner under test could say whether it returns.
	listedStop = regexp.MustCompile(`\b(jmp|ret|call|hlt|ud[012]|int3)`)
)

// sitesOf takes the sites from objdump, so that they do not depend on what scan understands.
func sitesOf(program string) (content []byte, sites []site) {
	path := program
	if !strings.Contains(program, "/") {
		path = must(exec.LookPath(program))
	}
	content = must(os.ReadFile(path))
	if stock := findingsIn(content); len(stock) > 0 {
		log.Panicf("%s has a finding before any is planted: %s", path, stock[0].Message)
	}
	text := must(elf.NewFile(bytes.NewReader(content))).Section(".text")
	fallsOn := false
	for line := range strings.Lines(string(must(exec.Command("objdump", "-d", "-w", "-j", ".text", path).Output()))) {
		fields := strings.Split(line, "\t")
		if len(fields) < 3 {
			fallsOn = false
			continue
		}
		instruction, _, _ := strings.Cut(fields[2], "<")
		isNop, size := listedNop.MatchString(instruction), len(strings.Fields(fields[1]))
		if isNop && fallsOn && size >= 3 {
			address := must(strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64))
			sites = append(sites, site{address, int(address - text.Addr + text.Offset), size})
		}
		fallsOn = !isNop && !listedStop.MatchString(instruction)
	}
	sample := make([]site, min(len(sites), mostSites))
	for i := range sample {
		sample[i] = sites[i*len(sites)/len(sample)]
	}
	return content, sample
}

// missed plants the fill at each site in turn, and returns those that get no finding.
func (f fill) missed(content []byte, sites []site) (missed []site) {
	damaged := slices.Clone(content)
	for _, s := range sites {
		copy(damaged[s.offset:], append(bytes.Repeat([]byte{f.body}, s.size-len(f.tail)), f.tail...))
		if !slices.ContainsFunc(findingsIn(damaged), func(finding report.Finding) bool { return finding.Place.Address-s.address < uint64(s.size) }) {
			missed = append(missed, s)
		}
		copy(damaged[s.offset:], content[s.offset:s.offset+s.size])
	}
	return missed
}

func findingsIn(content []byte) []report.Finding {
	engine := run.On(panel.New([]oracle.Oracle{model.New()}, nil))
	return must(scan.Run(context.Background(), engine, []string{"-"}, scan.Options{Stdin: bytes.NewReader(content)})).Findings
}

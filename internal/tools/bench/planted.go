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

// plantedGoal is the percentage of each fill that scan must find in each gated program, as it is shipped.
const plantedGoal = 97

// mostSites bounds the work on a large program, of whose sites an even sample is taken.
const mostSites = 200

// A test holds scan to its goal on gatedPrograms. None does on the others, so they show what to expect of a new program.
var (
	gatedPrograms   = []string{"gzip", "dash", "sed"}
	plantedPrograms = append(slices.Clone(gatedPrograms), "grep", "tar", "find", "diff")
)

// A host is a program in some form, with the sites at which to plant.
type host struct {
	form    string
	content []byte
	options scan.Options
	sites   []site
}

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
	offset, size int // in the file
}

// planted prints how many faults scan finds when they are put into 64-bit ELF programs one at a time.
func planted(programs []string) {
	fmt.Print("| program | form | sites |")
	for _, f := range fills {
		fmt.Printf(" %s |", f.name)
	}
	fmt.Println("\n|---|---|--:|" + strings.Repeat("--:|", len(fills)))
	for _, program := range programs {
		shipped := hostOf(program)
		shipped.printRow(program, slices.Contains(gatedPrograms, program))
		shipped.withoutUnwindTable().printRow(program, false)
		shipped.asDump().printRow(program, false)
	}
}

func (h host) printRow(program string, gated bool) {
	if stock := h.findings(); len(stock) > 0 {
		log.Panicf("%s, %s, has a finding before any is planted: %s", program, h.form, stock[0].Message)
	}
	fmt.Printf("| %s | %s | %d |", filepath.Base(program), h.form, len(h.sites))
	for _, f := range fills {
		found, verdict := len(h.sites)-len(f.missed(h)), ""
		if gated && 100*found < plantedGoal*len(h.sites) {
			verdict = " (missed)"
		}
		fmt.Printf(" %d%s |", found, verdict)
	}
	fmt.Println()
}

// withoutUnwindTable blanks .eh_frame, which in a stripped program is all that gives the bounds of functions.
func (h host) withoutUnwindTable() host {
	table := must(elf.NewFile(bytes.NewReader(h.content))).Section(".eh_frame")
	h.form, h.content = "no `.eh_frame`", slices.Clone(h.content)
	clear(h.content[table.Offset:][:table.Size])
	return h
}

// asDump keeps the bytes of .text and nothing else.
func (h host) asDump() host {
	text := must(elf.NewFile(bytes.NewReader(h.content))).Section(".text")
	dump := host{"a dump", must(text.Data()), scan.Options{Raw: true, Base: text.Addr}, slices.Clone(h.sites)}
	for i := range dump.sites {
		dump.sites[i].offset -= int(text.Offset)
	}
	return dump
}

var (
	listedNop = regexp.MustCompile(`\bnop|xchg +%ax,%ax`)
	// A call is among these because nothing but the scanner under test could say whether it returns.
	listedStop = regexp.MustCompile(`\b(jmp|ret|call|hlt|ud[012]|int3)`)
)

// hostOf takes the sites from objdump, so that they do not depend on what scan understands.
func hostOf(program string) host {
	path := program
	if !strings.Contains(program, "/") {
		path = must(exec.LookPath(program))
	}
	content := must(os.ReadFile(path))
	text := must(elf.NewFile(bytes.NewReader(content))).Section(".text")
	var sites []site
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
	return host{form: "as shipped", content: content, sites: sample}
}

// missed plants the fill at each site in turn, and returns those that get no finding.
func (f fill) missed(h host) (missed []site) {
	damaged := h
	damaged.content = slices.Clone(h.content)
	for _, s := range h.sites {
		copy(damaged.content[s.offset:], append(bytes.Repeat([]byte{f.body}, s.size-len(f.tail)), f.tail...))
		if !slices.ContainsFunc(damaged.findings(), func(finding report.Finding) bool { return finding.Place.Address-s.address < uint64(s.size) }) {
			missed = append(missed, s)
		}
		copy(damaged.content[s.offset:], h.content[s.offset:s.offset+s.size])
	}
	return missed
}

func (h host) findings() []report.Finding {
	engine := run.On(panel.New([]oracle.Oracle{model.New()}, nil))
	h.options.Stdin = bytes.NewReader(h.content)
	return must(scan.Run(context.Background(), engine, []string{"-"}, h.options)).Findings
}

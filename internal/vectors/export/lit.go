package export

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/panel/shape"
	"github.com/nopdiff/nopdiff/internal/vectors/replay"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

const litConfig = `# Written by diffrun corpus export. Inside LLVM's own test tree, leave this file out.
import lit.formats

config.name = "nopdiff"
config.test_format = lit.formats.ShTest()
config.suffixes = [".s", ".txt"]
`

var triples = map[oracle.Mode]string{oracle.Mode16: "i386-unknown-linux-code16", oracle.Mode32: "i386", oracle.Mode64: "x86_64"}

// litCPUs gives the CPU for which llvm-mc pads in each style.
var litCPUs = map[string]string{"llvm7": "silvermont", "llvm10": "core2", "llvm11": "bdver1", "llvm15": "znver2"}

// Lit writes tests of llvm-mc for lit and FileCheck: the bytes of LLVM's
// styles, the length of each padding, where the branches of a layout go, and the decoding of each instruction on
// which LLVM has no known divergence. Of a vector's text they hold only the
// name, which has no character that lit, FileCheck or the assembler acts on.
func Lit(vectors []corpus.Vector) Files {
	files := Files{}
	type asked struct {
		file    string
		request layout.Key
	}
	seen := map[asked]bool{}
	for i := range vectors {
		v := &vectors[i]
		r := replay.Request(v)
		name, start, test := "", "", ""
		if v.Kind.IsEncoding() {
			name, start, test = decodingTest(v)
		} else if r.Op == layout.Layout {
			name, start, test = layoutTest(v, r)
		} else if r.Context == layout.Plain {
			name, start, test = paddingTest(v, r)
		}
		if test == "" || seen[asked{name, r.Key()}] {
			continue
		}
		seen[asked{name, r.Key()}] = true
		if files[name] == nil {
			files[name] = []byte(start)
		}
		files[name] = append(files[name], test...)
	}
	if len(files) > 0 {
		files["lit.cfg"] = []byte(litConfig)
	}
	return files
}

// paddingTest gives the vector a section, and checks its size or its bytes.
func paddingTest(v *corpus.Vector, r layout.Request) (file, start, test string) {
	source := directives(r)
	if source == "" {
		return "", "", ""
	}
	lead, after := 0, 1
	if r.Boundary > 0 {
		lead = int(r.Pos % uint64(r.Boundary))
	}
	file, flags, show, bundles := fmt.Sprint("length-", v.Mode), "", "-h", ""
	exact := litCPUs[v.Style] != "" && v.Mode != oracle.Mode16 || v.Style == "lea" && v.Mode == oracle.Mode16
	if exact {
		file, show = fmt.Sprint(v.Style, "-", v.Mode), "-s"
		if cpu := litCPUs[v.Style]; cpu != "" {
			flags = " -mcpu=" + cpu
		}
	}
	if r.Op == layout.Bundle || r.Op == layout.BundleEnd {
		file, after = fmt.Sprint(file, "-bundle", r.Boundary), r.Length
		bundles = fmt.Sprintf(".bundle_align_mode %d\n", bits.TrailingZeros(uint(r.Boundary)))
	}
	start, test = runLines(v.Mode, flags, show)+bundles, section(v, lead)+source
	if !exact {
		return file + ".s", start, test + fmt.Sprintf("# CHECK: nopdiff/%s %08x\n", v.Name, lead+v.Length+after)
	}
	test += fmt.Sprintf("# CHECK-LABEL: section nopdiff/%s{{.$}}\n", v.Name)
	content := slices.Concat(bytes.Repeat([]byte{0xcc}, lead), v.Bytes, bytes.Repeat([]byte{0xf4}, after))
	var lines strings.Builder
	for at := 0; at < len(content); at += 16 {
		fmt.Fprintf(&lines, "# CHECK-NEXT: %04x", at)
		for word := range slices.Chunk(content[at:min(at+16, len(content))], 4) {
			fmt.Fprintf(&lines, " %x", []byte(word))
		}
		lines.WriteString("{{ }}\n")
	}
	return file + ".s", start, test + lines.String()
}

// runLines assembles a file with some flags, and checks what llvm-objdump shows with one.
func runLines(mode oracle.Mode, flags, show string) string {
	return fmt.Sprintf("# RUN: llvm-mc -filetype=obj -triple=%s%s %%s -o %%t.o\n# RUN: llvm-objdump %s %%t.o | FileCheck %%s\n", triples[mode], flags, show)
}

// section starts the code of a vector, after lead bytes.
func section(v *corpus.Vector, lead int) string {
	return fmt.Sprintf("\n.section \"nopdiff/%s\",\"ax\",@progbits\n.fill %d,1,0xcc\n", v.Name, lead)
}

// directives asks for the padding, with HLT after it. It is "" for what llvm-mc cannot be asked.
func directives(r layout.Request) string {
	lock := ".bundle_lock"
	switch r.Op {
	case layout.Nop:
		if r.Length > 0 {
			return fmt.Sprintf(".nops %d\nhlt\n", r.Length)
		}
	case layout.Align:
		return fmt.Sprintf(".balign %d\nhlt\n", r.Boundary)
	case layout.BundleEnd:
		lock += " align_to_end"
		fallthrough
	case layout.Bundle:
		if r.Length > 0 && r.Boundary > 1 && r.Boundary <= 256 {
			return fmt.Sprintf("%s\n.rept %d\nhlt\n.endr\n.bundle_unlock\n", lock, r.Length)
		}
	}
	return ""
}

// decodingTest checks that an instruction is accepted, and that the CPUID after it is not swallowed.
func decodingTest(v *corpus.Vector) (file, start, test string) {
	if v.Result == corpus.Acceptable || v.Length == 0 || v.Length > len(v.Bytes) || divergesInLLVM(v) {
		return "", "", ""
	}
	start = fmt.Sprintf("# RUN: llvm-mc --disassemble -triple=%s %%s 2>&1 | FileCheck %%s --implicit-check-not=warning\n", triples[v.Mode])
	test = fmt.Sprintf("\n# %s\n% #x 0x0f 0xa2\n# CHECK: cpuid\n", v.Name, []byte(v.Bytes[:v.Length]))
	return fmt.Sprintf("decode-%d.txt", v.Mode), start, test
}

func divergesInLLVM(v *corpus.Vector) bool {
	var llvm known.Divergences
	for i, d := range known.BuiltIn().Divergences {
		if d.Oracle == "llvm" {
			llvm = append(llvm, &known.BuiltIn().Divergences[i])
		}
	}
	inst := model.Decode(v.Bytes, v.Mode)
	if inst.Status == oracle.Sized && v.Culprit != nil {
		return true // Outside the padding family a decoder may refuse such an oddity, so no divergence would list it.
	}
	return llvm.Find(oracle.Refuses, shape.Of(&inst)) != nil || llvm.Find(oracle.Missizes, shape.Of(&inst)) != nil
}

// isPlainBranch reports the branches that llvm-mc names as the item does, and that reach any label of a layout.
func isPlainBranch(kind *layout.Kind) bool {
	return kind == layout.JmpItem || kind == layout.CallItem || slices.Contains(layout.Conditions[:], kind)
}

// layoutTest checks that each branch of a layout goes to its label, by the symbol that llvm-objdump shows for it.
// It is "" where that would be unsound: for data, which derails a listing, and for labels that may share a place.
func layoutTest(v *corpus.Vector, r layout.Request) (file, start, test string) {
	const longestLead = 4096 // and the widest boundary
	var source, checks strings.Builder
	apart := true
	for _, it := range r.Items {
		label := fmt.Sprintf("%s/%d", v.Name, it.N)
		switch {
		case it.Kind == layout.OpItem:
			fmt.Fprintf(&source, ".byte %s\n", strings.ReplaceAll(fmt.Sprintf("% #x", it.Code), " ", ","))
		case it.Kind == layout.LabelItem && apart:
			fmt.Fprintf(&source, "\"label/%s\":\n", label)
		case isPlainBranch(it.Kind):
			fmt.Fprintf(&source, "%s \"label/%s\"\n", it.Kind, label)
			fmt.Fprintf(&checks, "# CHECK: %s{{.*}} <label/%s>{{$}}\n", it.Kind, label)
		case it.Kind == layout.NopItem && it.N > 0:
			fmt.Fprintf(&source, ".nops %d\n", it.N)
		case it.Kind == layout.AlignItem && it.Boundary <= longestLead:
			fmt.Fprintf(&source, ".balign %d\n", it.Boundary)
		default:
			return "", "", ""
		}
		apart = it.Kind != layout.LabelItem && (apart || it.Kind != layout.AlignItem)
	}
	if checks.Len() == 0 || v.Mode == oracle.Mode16 {
		return "", "", ""
	}
	test = fmt.Sprintf("%s%shlt\n# CHECK-LABEL: section nopdiff/%s{{.$}}\n%s", section(v, int(r.Pos%longestLead)), &source, v.Name, &checks)
	return fmt.Sprintf("layout-%d.s", v.Mode), runLines(v.Mode, "", "-d"), test
}

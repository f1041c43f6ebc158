// Command opcodegen prints oracle/model/opcodes.txt, the list of the opcodes that exist.
// It asks Zydis about each, and the libLLVM that its argument names about the newer extensions.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/llvm"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/zydis"
)

const header = `# The opcodes that exist in 32 or 64-bit mode, by %v and %v. internal/tools/opcodegen writes this file.
# A line has an encoding, a map, a selecting prefix, the values of ModRM.reg that take memory, those that take a register, and opcodes.
`

// selectors are in the order of the two bits by which VEX, EVEX and XOP spell them.
var selectors = []string{"", "\x66", "\xf3", "\xf2"}

// An operand is a ModRM without its reg, and the next byte: a SIB, or 9E, which is an opcode of 3DNow!.
type operand [2]byte

var (
	memoryOperands   = []operand{{0x04, 0x28}, {0x04, 0x30}}
	registerOperands = []operand{{0xc0, 0x9e}, {0xc1, 0x9e}, {0xc2, 0x9e}}
)

var opcodeMaps = [...][]byte{model.Legacy: {0, 1, 2, 3}, model.VEX: {1, 2, 3, 5, 7}, model.EVEX: {1, 2, 3, 4, 5, 6, 7}, model.XOP: {8, 9, 10}}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: opcodegen LIBLLVM")
	}
	strict, err := zydis.Open("")
	if err != nil {
		log.Fatal(err)
	}
	newer, err := llvm.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(header, strict.Info(), newer.Info())
	for i, numbers := range opcodeMaps {
		encoding, decoders := model.Encoding(i), []oracle.Oracle{strict, newer}
		if encoding == model.Legacy {
			decoders = decoders[:1] // LLVM takes any selecting prefix on any legacy opcode.
		}
		for _, number := range numbers {
			for selector := range byte(len(selectors)) {
				printMap(decoders, encoding, number, selector)
			}
		}
	}
}

func printMap(decoders []oracle.Oracle, encoding model.Encoding, number, selector byte) {
	byOperands := map[string][]byte{}
	for opcode := range 256 {
		heads := headsOf(encoding, number, selector, byte(opcode))
		memory, register := regsTaken(decoders, heads, memoryOperands), regsTaken(decoders, heads, registerOperands)
		if memory != "-" || register != "-" {
			byOperands[memory+" "+register] = append(byOperands[memory+" "+register], byte(opcode))
		}
	}
	name := []string{"-", "66", "f3", "f2"}[selector]
	for _, operands := range slices.Sorted(maps.Keys(byOperands)) {
		fmt.Printf("%v %d %s %s%s\n", encoding, number, name, operands, spellRanges(byOperands[operands]))
	}
}

// headsOf lists the ways to spell an opcode: with each W and vector length, and with a mask or APX's flags.
func headsOf(encoding model.Encoding, number, selector, opcode byte) (heads [][]byte) {
	if encoding == model.Legacy {
		escape := []string{"", "\x0f", "\x0f\x38", "\x0f\x3a"}[number]
		return [][]byte{append([]byte(selectors[selector]+escape), opcode)}
	}
	for _, w := range []byte{0, 0x80} {
		if encoding == model.EVEX {
			for _, last := range []byte{0x08, 0x48, 0x49, 0x0c, 0x18} {
				heads = append(heads, []byte{0x62, 0xf0 | number, w | 0x7c | selector, last, opcode})
			}
			continue
		}
		first := map[model.Encoding]byte{model.VEX: 0xc4, model.XOP: 0x8f}[encoding]
		// Gathers and tiles need different registers, so one of these names a second.
		for _, middle := range []byte{0x78, 0x7c, 0x58} {
			heads = append(heads, []byte{first, 0xe0 | number, w | middle | selector, opcode})
		}
	}
	return heads
}

// regsTaken spells the values of ModRM.reg with which some decoder accepts some head, or is "-".
func regsTaken(decoders []oracle.Oracle, heads [][]byte, operands []operand) string {
	var inputs []oracle.Input
	for reg := range byte(8) {
		for _, head := range heads {
			for _, o := range operands {
				inputs = append(inputs, oracle.NewInput(slices.Concat(head, []byte{o[0] | reg<<3, o[1], 0x9e}, make([]byte, 8))))
			}
		}
	}
	var regs []byte
	results := make([]oracle.Result, len(inputs))
	for _, decoder := range decoders {
		for _, mode := range []oracle.Mode{oracle.Mode32, oracle.Mode64} {
			if err := decoder.Judge(oracle.Batch{Mode: mode, Inputs: inputs}, results); err != nil {
				log.Fatal(err)
			}
			for i, result := range results {
				inst := model.Decode(inputs[i].Code(), mode)
				isTheOpcode := int(inst.ModRMAt) == len(heads[0]) // and no prefix or escape
				if result.Status == oracle.Accepted && isTheOpcode {
					regs = append(regs, '0'+byte(8*i/len(inputs)))
				}
			}
		}
	}
	if regs == nil {
		return "-"
	}
	slices.Sort(regs)
	return string(slices.Compact(regs))
}

func spellRanges(opcodes []byte) (text string) {
	for len(opcodes) > 0 {
		last := 0
		for last+1 < len(opcodes) && opcodes[last+1] == opcodes[last]+1 {
			last++
		}
		text += fmt.Sprintf(" %02x", opcodes[0])
		if last > 0 {
			text += fmt.Sprintf("-%02x", opcodes[last])
		}
		opcodes = opcodes[last+1:]
	}
	return text
}

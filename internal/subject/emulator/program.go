package emulator

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"slices"

	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
)

//go:generate nasm -f bin -DBITS=32 -o program32.bin program.asm
//go:generate nasm -f bin -DBITS=64 -o program64.bin program.asm

var (
	//go:embed program32.bin
	start32 []byte
	//go:embed program64.bin
	start64 []byte
)

const (
	imageAt  = 0x08048000
	caseSize = 24
)

// An abi is what differs between the two programs.
type abi struct {
	start     []byte
	sizesAt   int      // the offset of the first segment's two sizes
	registers []string // in the order of a signal context
}

// drawn names each of trial.Registers.
var drawn = []string{"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp"}

var abis = map[oracle.Mode]abi{
	oracle.Mode32: {start32, 68, []string{"edi", "esi", "ebp", "esp", "ebx", "edx", "ecx", "eax"}},
	oracle.Mode64: {start64, 96, drawn},
}

// An endings is a set of the ways in which the program sees a case end.
type endings uint32

const (
	illegal  endings = 1 << iota // SIGILL at the first byte
	faults                       // another signal there
	traps                        // a SIGTRAP of its own
	harmless                     // it reaches the end
	changes                      // the same, with other registers or flags
	missized                     // it takes the candidate for shorter or longer, or reports a fault elsewhere
	tell                         // not an ending: print the case even if it passes

	anyEnding = tell - 1
)

// A testCase is a candidate, how it may end, and what is printed of it otherwise.
type testCase struct {
	*candidate
	may  endings
	text string
}

// program is a static Linux executable that runs the cases.
func program(mode oracle.Mode, cases []testCase) []byte {
	abi := abis[mode]
	file := slices.Clone(abi.start)
	appendWord := func(to []byte, word uint64) []byte {
		return binary.LittleEndian.AppendUint64(to, word)[:len(to)+int(mode/8)]
	}
	for _, draw := range trial.Draws {
		for _, name := range abi.registers {
			file = appendWord(file, draw.Regs[slices.Index(drawn, "r"+name[1:])])
		}
		file = appendWord(file, draw.Flags)
	}
	table := len(file)
	file = append(file, make([]byte, (len(cases)+1)*caseSize)...)
	here := func() uint32 { return imageAt + uint32(len(file)) }
	for i, c := range cases {
		text := here()
		file = append(append(file, c.text...), 0)
		skeleton := here()
		code := skeleton
		if c.skeleton != nil {
			file = c.appendSlot(file, c.skeleton)
			code = here()
		}
		file = c.appendSlot(file, c.code)
		for k, field := range [...]uint32{skeleton, code, uint32(c.end()), uint32(c.stops()), uint32(c.may), text} {
			binary.LittleEndian.PutUint32(file[table+i*caseSize+4*k:], field)
		}
	}
	size := uint64(len(file))
	copy(file[abi.sizesAt:], appendWord(appendWord(nil, size), size))
	return file
}

// appendSlot follows code with more traps than an emulator can take for its operands.
func (c *candidate) appendSlot(file, code []byte) []byte {
	return append(append(file, code...), bytes.Repeat([]byte{int3}, c.distance+oracle.MaxLength+1)...)
}

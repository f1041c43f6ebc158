package native

import (
	_ "embed"
	"unsafe"

	"github.com/nopdiff/nopdiff/internal/trial"
	"github.com/nopdiff/nopdiff/oracle"
)

//go:embed child.bin
var childImage []byte

// The child's address space, as child.asm has it.
const (
	pageSize = 0x1000
	imageAt  = 0x10050000
	codeAt   = 0x1000f000
	codeSize = 0x40000
	guardAt  = codeAt + codeSize // unmapped
	base16   = imageAt + pageSize - 0x10000
	dataAt   = 0x20000000
	dataSize = 0x140000

	maxJobs  = 3072 // each turn of the child costs as much as several faults
	maxSlots = 0x3000
)

// memory is what parent and child share.
type memory struct {
	code [codeSize]byte

	// The child has these at dataAt.
	nextJob, endJob   uint32 // addresses; the child runs the jobs between them
	failedCall, errno uint32 // why the child could not confine itself
	_                 [pageSize - 16]byte

	log  [maxSlots]byte // of a run: what each candidate changed
	jobs [maxJobs]job
}

const (
	logAt   = dataAt + pageSize
	jobsAt  = logAt + maxSlots
	jobSize = uint32(unsafe.Sizeof(job{}))
)

// A job enters code with known registers, and ends at the first signal.
type job struct {
	stage [32]byte // the child copies this to just before the guard page

	regs          trial.Registers
	ip, cs, flags uint64
	log           uint32 // the address of the first candidate's byte in the log
	mustEnd       uint32 // unless 0, a job that ends at another IP cancels the rest

	end context
}

// context is the start of the kernel's struct sigcontext.
type context struct {
	regs          trial.Registers
	ip, flags     uint64
	cs            uint16
	_             [3]uint16
	errorCode     uint64
	vector        trial.Exception
	_, faultAt, _ uint64
}

const (
	trapFlag   = 0x100   // single-step
	resumeFlag = 0x10000 // exceptions set it in the flags that they save
)

// Bits of a page fault's error code.
const (
	faultOnWrite = 1 << 1
	faultOnFetch = 1 << 4
)

// A segment is the code segment of a mode.
type segment struct {
	mode     oracle.Mode
	selector uint64
	base     uint64

	// epilogue follows each candidate in a run. It was assembled at epilogueAt,
	// and has the displacement of a call at callField.
	epilogue                [32]byte
	epilogueAt              int
	epilogueSize, callField int
}

func segments() []segment {
	all := []segment{
		{mode: oracle.Mode16, selector: 0x07, base: base16},
		{mode: oracle.Mode32, selector: 0x23},
		{mode: oracle.Mode64, selector: 0x33},
	}
	for i := range all {
		s, offset := &all[i], 0x100+64*i
		entry := childImage[offset:]
		s.epilogue, s.epilogueAt = [32]byte(entry), imageAt+offset
		s.epilogueSize, s.callField = int(entry[32]), int(entry[33])
	}
	return all
}

// ip is the instruction pointer of an offset in the shared code.
func (s *segment) ip(offset int) uint64 { return codeAt + uint64(offset) - s.base }

// offset is the inverse of ip.
func (s *segment) offset(ip uint64) int { return int(ip + s.base - codeAt) }

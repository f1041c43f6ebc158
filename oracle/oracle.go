// Package oracle defines what a judge of x86 instructions answers, and how the
// answers of several judges are weighed. The judges are its subpackages.
//
// There is no voting. The CPU decides what it can see, the model decides the
// rest, and a decoder that departs from them is wrong: see [Arbitrate] and [Depart].
package oracle

// An Oracle judges the first instruction of each input. It is not safe for
// concurrent use: open one for each goroutine.
type Oracle interface {
	Info() Info

	// Judge sets all of out[i] for each batch.Inputs[i]; the two have one
	// length. An answer depends on the mode and the input alone, never on the
	// rest of the batch. An error means that the oracle itself broke.
	Judge(batch Batch, out []Result) error

	// Describe gives the oracle's own words for the first instruction of code,
	// such as its disassembly, or "" if it has none. It may be slow.
	Describe(mode Mode, code []byte) string

	Close() error
}

// Info names an oracle.
type Info struct {
	Name    string // as in --oracles
	Version string // of the library or tool; for the CPU, its vendor, family and model
	Role    Role
}

// String gives the name and version, as in "capstone 4.0.2".
func (i Info) String() string { return i.Name + " " + i.Version }

// Role is the weight that an oracle's answers carry.
type Role uint8

// The roles.
const (
	Decoder  Role = iota // is itself under test, and decides nothing
	Model                // decides what the hardware cannot see
	Hardware             // decides length, fault and change of state
)

// A Batch is many inputs in one mode.
type Batch struct {
	Mode   Mode
	Inputs []Input
}

// MaxLength is the architecture's limit on the length of an instruction.
const MaxLength = 15

// An Input is a fixed 32-byte slot that holds a candidate instruction. It has
// room past [MaxLength], to catch a decoder that ignores the limit.
type Input struct {
	Bytes [31]byte // zero from Len on, so that inputs compare with ==
	Len   uint8
}

// NewInput holds as much of code as fits.
func NewInput(code []byte) Input {
	var in Input
	in.Len = uint8(copy(in.Bytes[:], code))
	return in
}

// Code returns the bytes of the input.
func (in *Input) Code() []byte { return in.Bytes[:in.Len] }

// JudgeOne asks an oracle about the first instruction of code.
func JudgeOne(o Oracle, mode Mode, code []byte) (Result, error) {
	var out [1]Result
	err := o.Judge(Batch{mode, []Input{NewInput(code)}}, out[:])
	return out[0], err
}

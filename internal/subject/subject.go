// Package subject defines the encoder under test: what it is asked and what it replies.
package subject

import (
	"context"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Subject is an encoder under test.
type Subject interface {
	// Name is the subject in reports: "gas", "reference/v8", or a command.
	Name() string

	// Ask returns a reply to each request, asked in this order. Whatever the
	// encoder does wrong with one request is a Reply. An error means that the
	// job cannot be done at all. Calls do not overlap.
	Ask(ctx context.Context, requests []Request) ([]Reply, error)
}

// A Limited subject can be asked only some requests. Any other subject is
// asked every request of the protocol in the plain context, and may skip.
type Limited interface {
	Takes(Request) bool
}

// A Versioned subject knows its release, as in "2.40".
type Versioned interface {
	Version() string
}

// A Diagnosable subject has more to say when nothing could be checked.
type Diagnosable interface {
	// Diagnosis is "", or lines to append to an error.
	Diagnosis() string
}

// A Demonstrator can show a reply without nopdiff, for a bug report.
type Demonstrator interface {
	// Demonstrate returns the smallest source file for the request and the
	// command for it, after running that command to confirm that it gives code.
	Demonstrate(ctx context.Context, request Request, code []byte) (Demo, error)
}

// A Demo is a source file and the shell command that shows its fault.
type Demo struct {
	File    string // the name by which Command refers to Source
	Source  string
	Command string
}

// Takes reports whether s can be asked the request.
func Takes(s Subject, request Request) bool {
	if limited, ok := s.(Limited); ok {
		return limited.Takes(request)
	}
	return request.Context == Plain && request.Op != JCC
}

// Op is an operation of an encoder.
type Op uint8

// The operations, with the fields of Request that each uses. All but JCC are in the protocol.
const (
	Nop       Op = iota // Length
	Align               // Boundary, Pos
	Trap                // Boundary, Pos
	Bundle              // Boundary, Pos, Length
	BundleEnd           // Boundary, Pos, Length
	IACAStart
	IACAEnd
	IsNop // Code
	JCC   // Pos, Length
)

// OpNames holds the name of each Op.
var OpNames = []string{"nop", "align", "trap", "bundle", "bundle-end", "iaca-start", "iaca-end", "isnop", "jcc"}

func (op Op) String() string { return OpNames[op] }

// Context is what surrounds a request in an assembler's source.
type Context uint8

// The contexts.
const (
	Plain     Context = iota // after an instruction
	AfterData                // after a data directive
	MixedMode                // in a file that changes to another mode later
	Bundled                  // under a directive that no instruction crosses a multiple of BundledSize
)

// BundledSize is the size of a bundle in the Bundled context. There a Nop request starts at Pos too.
const BundledSize = 32

// ContextNames holds the name of each Context.
var ContextNames = []string{"plain", "after-data", "mixed-mode", "bundled"}

func (c Context) String() string { return ContextNames[c] }

// MaxLength is the most padding that a request may ask for, and the largest boundary.
const MaxLength = 1 << 20

// A Request is one question for an encoder. Fields that its Op does not use are zero.
type Request struct {
	Op       Op
	Mode     oracle.Mode
	Context  Context
	Length   int    // of the padding for Nop; else of the code that follows it
	Boundary int    // or the size of a bundle: a power of two
	Pos      uint64 // the address of the first byte of the padding
	Code     string // raw bytes
}

// Status is the kind of a reply.
type Status uint8

// The kinds of reply.
const (
	Bytes Status = iota
	Yes
	No
	Skip    // the encoder does not support the request
	Error   // it said that it failed
	Crash   // it died on this request
	Hang    // it fell silent on this request
	Unasked // it had died or hung too often to be started again
)

// A Reply is an encoder's answer to one request.
type Reply struct {
	Status Status
	Code   []byte // for Bytes
	Text   string // for Error, Crash and Hang: the encoder's own words, which are not trusted
}

// Package trial is what every execution of a candidate shares, on this CPU or
// under an emulator: what may run, the states in which it starts, and what an
// exception says of it.
package trial

import (
	"bytes"

	"github.com/nopdiff/nopdiff/oracle"
)

// An Exception is the number of one of the processor's exceptions.
type Exception uint64

// The exceptions that a candidate can raise.
const (
	Debug         Exception = 1
	Breakpoint    Exception = 3
	InvalidOpcode Exception = 6
	StackFault    Exception = 12
	Protection    Exception = 13
	PageFault     Exception = 14
)

// Raised is the answer on code of this shape that raised an exception at its first byte.
func (s Shape) Raised(e Exception, code []byte) oracle.Result {
	fits := s.Head <= oracle.MaxLength
	switch e {
	case InvalidOpcode:
		if s.kind != ud2 || !fits {
			return oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}
		}
		// UD2 and an illegal LOCK raise the same exception.
		if bytes.IndexByte(code[:s.Head], 0xf0) < 0 {
			return oracle.Result{Status: oracle.Accepted, Class: oracle.Trap}
		}
	case Protection:
		// HLT is privileged. Anything else gets here by being too long.
		if s.kind == halt && fits {
			return oracle.Result{Status: oracle.Accepted, Class: oracle.Trap}
		}
		return oracle.Result{Status: oracle.Refused, Class: oracle.Invalid}
	}
	return oracle.Result{}
}

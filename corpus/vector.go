package corpus

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Vector is one case with its expected result. Its Kind says which of the
// optional fields it has.
type Vector struct {
	Name string      `json:"name"` // permanent, and unique in a corpus
	Kind Kind        `json:"kind"`
	Mode oracle.Mode `json:"mode"`

	Request string `json:"request,omitempty"` // as in the target protocol, without the ID: "align 64 16 3"
	Context string `json:"context,omitempty"` // what surrounds the request in an assembler's source, unless plain
	Style   string `json:"style,omitempty"`
	CPU     string `json:"cpu,omitempty"` // the oldest CPU that must run the bytes

	Bytes  Hex    `json:"bytes,omitzero"`   // an encoding, or the reply to Request
	Answer string `json:"answer,omitempty"` // a reply that is no bytes: "yes" or "no" to isnop, or [Refusal] to a layout

	// Length is that of the first instruction of an encoding, or 0 if there is
	// none. With a Request it is that of the right padding, or 0 for a mark, a layout or isnop.
	Length int          `json:"length"`
	Class  oracle.Class `json:"class,omitempty"` // of the first instruction of an encoding
	IsNop  string       `json:"isnop,omitempty"` // what a NOP predicate says of it: "yes", "no" or "acceptable"

	// Result is the verdict on a reply. On an encoding it is empty, or
	// Acceptable if CPUs differ on it, so that no class or length is wrong.
	Result Result `json:"result,omitempty"`
	Rule   string `json:"rule,omitempty"` // the rule that an Invalid reply breaks

	Culprit    *Culprit `json:"culprit,omitempty"`
	Regression bool     `json:"regression,omitempty"` // something once got it wrong, so it is never dropped

	Why   string   `json:"why"`
	Truth []Source `json:"truth"`
}

// Refusal is the Answer of an assembler that reports an error. It is valid for a layout that cannot be written.
const Refusal = "error"

// Summary gives the case and its expected result in a few words, as in "0f1f00: nop, length 3".
func (v *Vector) Summary() string {
	const most = 16
	code := cmp.Or(v.Answer, v.Bytes.String(), "no bytes")
	if !v.Kind.IsEncoding() && len(v.Bytes) > most {
		code = v.Bytes[:most].String() + "..."
	}
	switch {
	case v.Kind.IsEncoding() && v.Result == Acceptable:
		return code + ": any answer is acceptable"
	case v.Kind.IsEncoding():
		return fmt.Sprintf("%s: %s, length %d", code, v.Class, v.Length)
	case v.Kind == Request && strings.HasPrefix(v.Request, "layout"):
		return fmt.Sprintf("%.80s", v.Request)
	case v.Kind == Request:
		return fmt.Sprintf("%.80s: length %d", v.Request, v.Length)
	case v.Kind == Style:
		return fmt.Sprintf("%s: %s", v.Request, code)
	case v.Result == Invalid:
		return fmt.Sprintf("%.80s: %s breaks %s", v.Request, code, v.Rule)
	}
	return fmt.Sprintf("%.80s: %s is %s", v.Request, code, v.Result)
}

// A Kind is a sort of vector.
type Kind string

// The kinds.
const (
	Encoding   Kind = "encoding"   // Bytes, and the Class, Length and IsNop of their first instruction
	Divergence Kind = "divergence" // an encoding that the Culprit, a decoder, gets wrong
	Request    Kind = "request"    // a Request, and the Length of the right padding
	Style      Kind = "style"      // a Request, and the exact Bytes of a Style
	Padding    Kind = "padding"    // a Request, a reply, and its Result
	Mark       Kind = "mark"       // the same for an IACA mark
	Layout     Kind = "layout"     // the same for a layout of items
	Fault      Kind = "fault"      // a wrong reply that the Culprit, an encoder, really gave
)

// Kinds lists every kind.
func Kinds() []Kind {
	return []Kind{Encoding, Divergence, Request, Style, Padding, Mark, Layout, Fault}
}

// IsEncoding reports whether vectors of the kind are about an instruction. The others have a request.
func (k Kind) IsEncoding() bool { return k == Encoding || k == Divergence }

// A Result is a verdict.
type Result string

// The results.
const (
	Valid      Result = "valid"
	Invalid    Result = "invalid"
	Acceptable Result = "acceptable" // either answer is allowed
)

// A Culprit is the program that got a vector wrong.
type Culprit struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`

	Departure string `json:"departure,omitempty"` // how a decoder is wrong, as [oracle.Departure] names it
	KnownAs   string `json:"known_as,omitempty"`  // the id of the known divergence

	// Command shows an assembler's fault, given a file called File that holds Source.
	// It is for a reader: nopdiff never runs it.
	File    string `json:"file,omitempty"`
	Source  string `json:"source,omitempty"`
	Command string `json:"command,omitempty"`
}

// A Source is one ground for a vector's expected result.
type Source struct {
	Kind SourceKind `json:"kind"`
	Name string     `json:"name"`
}

// A SourceKind is a sort of ground.
type SourceKind string

// The kinds of source.
const (
	FromCPU      SourceKind = "cpu"      // executed on this processor
	FromTool     SourceKind = "tool"     // the output of this release of a program
	FromDocument SourceKind = "document" // stated in, or derived from, this document
	FromNopdiff  SourceKind = "nopdiff"  // nopdiff's own model or rules, which prove nothing about themselves
)

// Hex is bytes that JSON holds as a string of hex digits.
type Hex []byte

// String gives the bytes in lower-case hex.
func (h Hex) String() string { return hex.EncodeToString(h) }

// MarshalText gives the bytes in lower-case hex.
func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// UnmarshalText reads pairs of hex digits. The result is not nil, even if it is empty.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(Hex{}, text)
	if err != nil {
		return fmt.Errorf(`"bytes" is %.40q: want pairs of hex digits`, text)
	}
	return nil
}

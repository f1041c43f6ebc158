// Package subject defines the encoder under test.
package subject

import (
	"context"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// A Subject is an encoder under test.
type Subject interface {
	// Name is the subject in reports: "gas", "reference/v8", or a command.
	Name() string

	// Ask returns a reply to each request, asked in this order. Whatever the
	// encoder does wrong with one request is a Reply. An error means that the
	// job cannot be done at all. Calls do not overlap.
	Ask(ctx context.Context, requests []layout.Request) ([]layout.Reply, error)
}

// A Limited subject can be asked only some requests. Any other subject is
// asked every request of the protocol in the plain context, and may skip.
type Limited interface {
	Takes(layout.Request) bool
}

// A Timed subject knows how much CPU time it has used.
type Timed interface {
	Work() time.Duration
}

// A Forgetful subject drops requests that share the cause of earlier failures, until it is told to forget those.
type Forgetful interface {
	Forget()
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
	// command for it, after running that command to confirm that it gives that code, or fails in that way.
	Demonstrate(ctx context.Context, request layout.Request, reply layout.Reply) (Demo, error)
}

// A Demo is a source file and the shell command that shows its fault.
type Demo struct {
	File    string // the name by which Command refers to Source
	Source  string
	Command string
}

// A Linker is a subject that is asked layouts of its own, which no other is: see layout.LinkKinds.
type Linker interface {
	// Unassembled has a sentence on each extension that was skipped because the assembler lacks it.
	Unassembled() []string
}

// Takes reports whether s can be asked the request.
func Takes(s Subject, request layout.Request) bool {
	if _, links := s.(Linker); !links && layout.NeedsLinker(request.Items) {
		return false
	}
	if limited, ok := s.(Limited); ok {
		return limited.Takes(request)
	}
	return request.Context == layout.Plain
}

// DefaultTimeout is how long a subject that is another process may take over one request.
const DefaultTimeout = 10 * time.Second

// Package isolate runs an oracle in a child process, so that an input on which
// it dies or hangs costs that one answer and not the run.
//
// The child is this program again. Inputs and results lie in shared memory,
// and a byte through a socket passes the turn from one side to the other. A counter
// there tells on which input a child stopped, so this needs no search by a proc.Worker.
package isolate

import "time"

// Limits bound what a broken decoder can cost.
type Limits struct {
	Patience time.Duration // without progress, after which the decoder has hung
	Crashes  int           // past this many, Judge gives up with an error
	Hangs    int           // the same, for those that each cost Patience
}

// DefaultLimits give up after about half a minute of either.
var DefaultLimits = Limits{Patience: 2 * time.Second, Crashes: 5000, Hangs: 15}

package run

import (
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
)

// mostSequenceTries bounds the search for the earlier requests that matter. Each try starts the target anew.
const mostSequenceTries = 100

// mostEarlier is how many earlier requests a command line may spell.
const mostEarlier = 64

// shrinkSequence takes ever smaller runs out of the requests that come before a failing one, for as long as that still fails.
func shrinkSequence(before []layout.Request, failsAfter func([]layout.Request) bool) []layout.Request {
	tries := 0
	for size := len(before); size > 1; {
		size = (size + 1) / 2
		for at := 0; at < len(before) && tries < mostSequenceTries; tries++ {
			shorter := slices.Concat(before[:at], before[min(at+size, len(before)):])
			if failsAfter(shorter) {
				before = shorter
			} else {
				at += size
			}
		}
	}
	return before
}

// citeSequence gives a finding that needs history the earlier requests that bring it about, if they are few enough to print.
func (t *Target) citeSequence(f *report.Finding, before []layout.Request) {
	if len(before) > mostEarlier {
		return
	}
	command := t.Command
	for _, request := range before {
		f.After = append(f.After, string(layout.AppendRequest(nil, request)))
	}
	for _, request := range append(slices.Clone(f.After), f.Request) {
		command += " --request " + shellquote.Join(request)
	}
	if t.Command != "" {
		f.Reproduce = command
	}
}

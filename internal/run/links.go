package run

import (
	"iter"
	"slices"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// IsLinker reports whether the target is asked the layouts of linkers, and no others.
func (t *Target) IsLinker() bool {
	_, links := t.Subject.(subject.Linker)
	return links
}

// linkPlan is the default check of a linker. One shard has all the layouts of a mode, so that it finds the same witnesses as a whole run.
func linkPlan(t *Target, modes []oracle.Mode, shard *report.Shard) iter.Seq[[]layout.Request] {
	var requests []layout.Request
	for _, mode := range modes {
		if shard.Owns(int64(report.Hash(t.Name())%1024) + int64(mode/32)) {
			requests = append(requests, gen.Links(mode, t.Depth)...)
		}
	}
	return slices.Values([][]layout.Request{slices.DeleteFunc(requests, func(r layout.Request) bool { return !t.Asks(r) })})
}

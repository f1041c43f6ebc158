package assembler

import (
	"cmp"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// Bounds on one source file, which keep a tool far below its timeout and its own limits.
const (
	maxPlain     = 4096
	maxReferring = 2048
	maxDoubtful  = 256
	maxBytes     = 6 << 20
	// itemsPerCase keeps a file from holding many huge cases: it has at most this many items for each case that it may hold.
	itemsPerCase = 64
)

// A file is the requests that go to one process.
type file struct {
	setting
	cases []*entry
	items int
	size  int // at most, of a right output
}

var skip = layout.Reply{Status: layout.Skip}

// deal puts the entries into files, and skips those that the tool cannot be told.
func (a *assembler) deal(entries []*entry) (files []*file) {
	open := map[setting]*file{}
	for _, e := range entries {
		if e.answer != nil {
			continue
		}
		if kind := a.unsayable(e); kind != nil {
			e.answer = &skip
			a.excuse = "it has no way to say " + kind.Name + " here"
			continue
		}
		s := e.setting
		if a.rebundles && !e.asked.Bare {
			s.bundleSize = 0
		}
		f, most := open[s], a.mostCases(s)
		if f == nil || len(f.cases) == most || f.items+len(e.asked.Items) > itemsPerCase*most || f.size > maxBytes {
			f = &file{setting: s}
			open[s] = f
			files = append(files, f)
		}
		f.cases = append(f.cases, e)
		f.items += len(e.asked.Items)
		f.size += e.size
	}
	return files
}

func (a *assembler) mostCases(s setting) int {
	most := cmp.Or(a.maxPlain, maxPlain)
	if s.refers {
		most = cmp.Or(a.maxReferring, maxReferring)
	}
	if s.doubtful {
		most = min(most, cmp.Or(a.maxDoubtful, maxDoubtful))
	}
	if a.format != nil && a.format.maxSections != 0 {
		most = min(most, a.format.maxSections)
	}
	return most
}

package report

import (
	"cmp"
	"slices"
)

// Findings gathers findings by cause. The zero value is empty and ready.
// It is not safe for concurrent use.
type Findings struct {
	list  []Finding
	index map[string]int
}

// Add records a finding. With an earlier one of the same ID the counts add,
// and the lower Rank gives everything else. The exception is that one which
// fails the run never gives way to one which does not.
func (s *Findings) Add(f Finding) {
	i, seen := s.index[f.ID]
	if !seen {
		if s.index == nil {
			s.index = map[string]int{}
		}
		s.index[f.ID] = len(s.list)
		s.list = append(s.list, f)
		return
	}
	kept := &s.list[i]
	count, places := kept.Count+f.Count, kept.Places.Union(f.Places)
	if betterWitness(&f, kept) {
		*kept = f
	}
	kept.Count, kept.Places = count, places
}

// List returns a copy of the findings, in the order of a report.
func (s *Findings) List() []Finding {
	list := slices.Clone(s.list)
	sortFindings(list)
	return list
}

func (s *Findings) addAll(list []Finding) {
	for i := range list {
		s.Add(list[i])
	}
}

// betterWitness settles equal ranks too, so that the order of adding does not matter.
func betterWitness(a, b *Finding) bool {
	if a.Fails() != b.Fails() {
		return a.Fails()
	}
	if a.Rank != b.Rank {
		return a.Rank < b.Rank
	}
	return cmp.Or(
		cmp.Compare(len(a.Bytes), len(b.Bytes)),
		cmp.Compare(a.Bytes, b.Bytes),
		comparePlaces(a.Place, b.Place),
		cmp.Compare(a.Request, b.Request),
		cmp.Compare(a.Context, b.Context),
		cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.Reproduce, b.Reproduce),
	) < 0
}

func sortFindings(list []Finding) {
	slices.SortFunc(list, func(a, b Finding) int {
		if a.Fails() != b.Fails() {
			if a.Fails() {
				return -1
			}
			return 1
		}
		return cmp.Or(
			cmp.Compare(min(len(b.EmittedBy), 1), min(len(a.EmittedBy), 1)),
			cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(a.Mode, b.Mode),
			comparePlaces(a.Place, b.Place),
			cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.ID, b.ID),
		)
	})
}

func comparePlaces(a, b *Place) int {
	var nowhere Place
	a, b = cmp.Or(a, &nowhere), cmp.Or(b, &nowhere)
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Section, b.Section), cmp.Compare(a.Address, b.Address))
}

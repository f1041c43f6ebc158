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

// Add records findings. With an earlier one of the same ID the counts add,
// and the lower Rank gives everything else. The exception is that one which
// fails the run never gives way to one which does not.
func (s *Findings) Add(found ...Finding) {
	if s.index == nil {
		s.index = map[string]int{}
	}
	for _, f := range found {
		i, seen := s.index[f.ID]
		if !seen {
			s.index[f.ID], s.list = len(s.list), append(s.list, f)
			continue
		}
		kept := &s.list[i]
		count, places := kept.Count+f.Count, kept.Places.Union(f.Places)
		listed := slices.Concat(kept.ListedPlaces(), f.ListedPlaces())
		sites := append(kept.Sites, f.Sites...)
		if compareWitnesses(&f, kept) < 0 {
			*kept = f
		}
		kept.Sites = sites
		kept.listOtherPlaces(listed)
		kept.Count, kept.Places = count, places
	}
}

// List returns a copy of the findings, in the order of a report.
func (s *Findings) List() []Finding {
	list := slices.Clone(s.list)
	sortFindings(list)
	return list
}

// compareWitnesses settles equal ranks too, so that the order of adding does not matter.
func compareWitnesses(a, b *Finding) int {
	return cmp.Or(
		trueFirst(a.Fails(), b.Fails()),
		trueFirst(!a.Unshrunk, !b.Unshrunk),
		cmp.Compare(a.Rank, b.Rank),
		cmp.Compare(len(a.Bytes), len(b.Bytes)),
		cmp.Compare(a.Bytes, b.Bytes),
		comparePlaces(a.Place, b.Place),
		cmp.Compare(a.Request, b.Request),
		cmp.Compare(a.Context, b.Context),
		cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.Reproduce, b.Reproduce),
	)
}

func sortFindings(list []Finding) {
	sortBy(list, func(a, b Finding) int {
		return cmp.Or(
			trueFirst(a.Fails(), b.Fails()),
			trueFirst(a.EmittedBy != "", b.EmittedBy != ""),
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

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

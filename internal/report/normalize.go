package report

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
)

// Normalize puts every list in its one order, with failing findings first, so
// that the order of the work leaves no trace. Lists that the format promises
// become [] and not null.
func (r *Report) Normalize() {
	r.Schema = Schema
	r.DistinctCount, _ = r.Distinct.Size()
	r.Oracles, r.Findings = orEmpty(r.Oracles), orEmpty(r.Findings)
	sortBy(r.Oracles, func(a, b Oracle) int {
		return cmp.Or(
			compareListed([]string{"model", "cpu"}, a.Name, b.Name),
			cmp.Compare(a.Label, b.Label),
			cmp.Compare(a.Version, b.Version))
	})
	sortFindings(r.Findings)
	sortFindings(r.Notes)
	sortFindings(r.Fixed)
	r.Errors = sortedSet(r.Errors, strings.Compare)
	r.Remarks = sortedSet(r.Remarks, strings.Compare)
	r.Missing = sortedSet(r.Missing, func(a, b Missing) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Install, b.Install))
	})
	r.Stale = sortedSet(r.Stale, func(a, b Stale) int {
		return cmp.Or(cmp.Compare(a.Oracle, b.Oracle), cmp.Compare(a.Version, b.Version), cmp.Compare(a.ID, b.ID))
	})
	sortBy(r.Subjects, func(a, b Subject) int {
		return cmp.Or(compareNatural(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Mode, b.Mode))
	})
	for i := range r.Subjects {
		r.Subjects[i].normalize()
	}
	sortBy(r.Maps, func(a, b Map) int {
		return cmp.Or(cmp.Compare(a.Oracle, b.Oracle), cmp.Compare(a.Mode, b.Mode))
	})
	for i := range r.Maps {
		m := &r.Maps[i]
		m.Rows = orEmpty(m.Rows)
		sortBy(m.Rows, func(a, b MapRow) int { return cmp.Compare(a.Opcode, b.Opcode) })
	}
	if r.Scan != nil {
		r.normalizeScan()
	}
}

// CompareOps orders operations as the protocol lists them.
func CompareOps(a, b string) int { return compareListed(layout.OpNames, a, b) }

func (s *Subject) normalize() {
	s.Coverage = orEmpty(s.Coverage)
	sortBy(s.Coverage, func(a, b Coverage) int { return CompareOps(a.Op, b.Op) })
	for _, c := range s.Coverage {
		slices.Sort(c.record().Contexts)
	}
	sortBy(s.Splits, func(a, b Split) int { return cmp.Compare(a.Length, b.Length) })
	s.Styles = sortedSet(s.Styles, compareNatural)
	if s.Paddings == 0 {
		s.Styles, s.NaClRefuses, s.Splits = nil, "", nil
	}
}

func (s *Scan) normalizeScan() {
	s.Marks, s.Files = orEmpty(s.Marks), orEmpty(s.Files)
	slices.SortStableFunc(s.Marks, func(a, b Mark) int { return comparePlaces(&a.Place, &b.Place) })
	slices.SortStableFunc(s.Files, func(a, b ScannedFile) int { return cmp.Compare(a.Name, b.Name) })
	p := &s.Padding
	p.ByForm, p.ByLength, p.ByPlace = orEmpty(p.ByForm), orEmpty(p.ByLength), orEmpty(p.ByPlace)
	largestFirst := func(a, b Share) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name)) }
	sortBy(p.ByForm, largestFirst)
	sortBy(p.ByPlace, largestFirst)
	sortBy(p.ByLength, func(a, b Share) int { return compareNatural(a.Name, b.Name) })
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// sortBy is slices.SortFunc without a copy of the algorithm for each type. That matters in
// a user's fuzz test, where each execution pays for all the code that is linked.
func sortBy[T any](list []T, compare func(a, b T) int) {
	sort.Slice(list, func(i, j int) bool { return compare(list[i], list[j]) < 0 })
}

// sortedSet works on a copy, since such lists are often shared.
func sortedSet[T comparable](list []T, compare func(a, b T) int) []T {
	sorted := slices.Collect(slices.Values(list))
	sortBy(sorted, compare)
	return slices.Compact(sorted)
}

// compareListed puts the listed names first, in the order of the list.
func compareListed(list []string, a, b string) int {
	return cmp.Or(cmp.Compare(uint(slices.Index(list, a)), uint(slices.Index(list, b))), cmp.Compare(a, b))
}

// compareNatural orders names by their first number, so that llvm7 precedes llvm10, and 9 precedes 16-31.
func compareNatural(a, b string) int {
	stemA, numberA := firstNumber(a)
	stemB, numberB := firstNumber(b)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
}

func firstNumber(name string) (stem string, number uint64) {
	const digits = "0123456789"
	start := strings.IndexAny(name, digits)
	if start < 0 {
		return name, 0
	}
	end := len(name) - len(strings.TrimLeft(name[start:], digits))
	number, _ = strconv.ParseUint(name[start:end], 10, 64) // too large a number sorts last
	return name[:start], number
}

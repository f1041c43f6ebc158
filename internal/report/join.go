package report

import (
	"cmp"
	"slices"
)

// Join adds the results of other parts of a run to r, which keeps its own
// Command, Job, Shard and Scopes. The parts stay as they are. A call takes time in
// proportion to the findings of r as well, so pass many parts in one call.
func (r *Report) Join(parts ...*Report) {
	var findings, notes, fixed Findings
	for _, part := range append([]*Report{r}, parts...) {
		findings.Add(part.Findings...)
		notes.Add(part.Notes...)
		fixed.Add(part.Fixed...)
	}
	r.Findings, r.Notes, r.Fixed = findings.list, notes.list, fixed.list
	for _, part := range parts {
		r.Partial, r.RunFrom = r.Partial || part.Partial, max(r.RunFrom, part.RunFrom)
		r.Cases, r.Distinct = r.Cases+part.Cases, r.Distinct.Union(part.Distinct)
		if part.BoundaryDisagreements != nil {
			r.BoundaryDisagreements = new(*cmp.Or(r.BoundaryDisagreements, new(int64)) + *part.BoundaryDisagreements)
		}
		r.Oracles = joinRows(r.Oracles, part.Oracles, Oracle.key, func(sum *Oracle, o Oracle) { sum.Judged += o.Judged })
		r.Subjects = joinRows(r.Subjects, part.Subjects, Subject.key, (*Subject).join)
		r.Maps = joinRows(r.Maps, part.Maps, Map.key, (*Map).join)
		r.Missing = union(r.Missing, part.Missing...)
		r.Remarks = union(r.Remarks, part.Remarks...)
		r.Stale = union(r.Stale, part.Stale...)
		r.Errors = append(r.Errors, part.Errors...)
		if part.Scan != nil {
			r.Scan = cmp.Or(r.Scan, new(Scan))
			r.joinScan(part.Scan)
		}
	}
}

// joinRows adds each of more to the row with its key. The key function
// returns it with an empty row of that key, to start from where there is none.
func joinRows[T any, K comparable](rows, more []T, key func(T) (K, T), add func(*T, T)) []T {
	if len(more) == 0 {
		return rows
	}
	index := make(map[K]int, len(rows))
	for i, row := range rows {
		k, _ := key(row)
		index[k] = i
	}
	for _, row := range more {
		k, empty := key(row)
		i, seen := index[k]
		if !seen {
			i, index[k] = len(rows), len(rows)
			rows = append(rows, empty)
		}
		add(&rows[i], row)
	}
	return rows
}

func (o Oracle) key() (Oracle, Oracle) {
	o.Judged = 0
	return o, o
}

func (s Subject) key() ([3]any, Subject) {
	return [3]any{s.Name, s.Version, s.Mode}, Subject{Name: s.Name, Version: s.Version, Mode: s.Mode}
}

func (m Map) key() ([2]any, Map) {
	return [2]any{m.Oracle, m.Mode}, Map{Oracle: m.Oracle, Mode: m.Mode}
}
func (c Coverage) key() (string, Coverage) { return c.Op, Coverage{Op: c.Op} }
func (s Split) key() (int, Split)          { return s.Length, s }
func (m MapRow) key() (string, MapRow)     { return m.Opcode, MapRow{Opcode: m.Opcode} }
func (s Share) key() (string, Share)       { return s.Name, Share{Name: s.Name} }

func (c *Coverage) addCounts(other *Coverage) {
	c.Passed += other.Passed
	c.Failed += other.Failed
	c.Skipped += other.Skipped
	c.Dropped += other.Dropped
	c.Unexplained += other.Unexplained
}

func (c *Coverage) add(other Coverage) {
	c.addCounts(&other)
	c.Items = joinRows(c.Items, other.Items, Coverage.key, (*Coverage).add)
	if other.Record != nil {
		c.Record = c.record().joined(other.Record)
	}
}

func (s *Subject) join(other Subject) {
	s.Coverage = joinRows(s.Coverage, other.Coverage, Coverage.key, (*Coverage).add)
	if other.Paddings == 0 {
		return
	}
	styles := slices.Clone(other.Styles)
	if s.Paddings > 0 {
		styles = slices.DeleteFunc(styles, func(style string) bool { return !slices.Contains(s.Styles, style) })
	}
	s.Styles = styles
	s.Paddings += other.Paddings
	if a, b := other.NaClRefuses, s.NaClRefuses; b == "" || a != "" && cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) < 0 {
		s.NaClRefuses = a
	}
	s.Splits = joinRows(s.Splits, other.Splits, Split.key, func(kept *Split, split Split) { kept.Bytes = min(kept.Bytes, split.Bytes) })
}

func (m *Map) join(other Map) {
	m.Rows = joinRows(m.Rows, other.Rows, MapRow.key, func(sum *MapRow, row MapRow) {
		sum.Cases = addEach(sum.Cases, row.Cases)
		sum.Departed = addEach(sum.Departed, row.Departed)
	})
}

func addEach(sum, more []int64) []int64 {
	sum = append(sum, make([]int64, max(0, len(more)-len(sum)))...)
	for i, n := range more {
		sum[i] += n
	}
	return sum
}

func (s *Scan) joinScan(other *Scan) {
	add := func(sum *Share, share Share) {
		sum.Count += share.Count
		sum.Bytes += share.Bytes
	}
	s.Instructions += other.Instructions
	s.Padding.Bytes += other.Padding.Bytes
	s.Padding.ByForm = joinRows(s.Padding.ByForm, other.Padding.ByForm, Share.key, add)
	s.Padding.ByLength = joinRows(s.Padding.ByLength, other.Padding.ByLength, Share.key, add)
	s.Padding.ByPlace = joinRows(s.Padding.ByPlace, other.Padding.ByPlace, Share.key, add)
	s.PassedOver = s.PassedOver.Union(other.PassedOver)
	s.Compressed += other.Compressed
	s.Marks = append(s.Marks, other.Marks...)
	s.Files = append(s.Files, other.Files...)
}

// union is for lists of a few items.
func union[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

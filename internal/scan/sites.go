package scan

import (
	"cmp"
	"slices"

	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A measuredSite is a site with what its NOPs show.
type measuredSite struct {
	layout.Site
	m   *codemap.Map
	end int // of its NOPs
	own int // the bytes of them that cannot be an alignment or mcount's NOP after the site; 0 if that is not known
}

// measureSites gives the patch sites of each section. No table states their
// size, so the usual one is the commonest in the object, or the larger of two.
func measureSites(o *object.Object, maps []*codemap.Map) [][]layout.Site {
	type size struct {
		table string
		bytes int
	}
	var all []measuredSite
	votes, usual := map[size]int{}, map[string]int{}
	for _, m := range maps {
		calls := map[int]bool{}
		for _, listed := range m.PatchSites {
			calls[listed.At] = calls[listed.At] || listed.Table == object.McountLocations
		}
		for _, listed := range m.PatchSites {
			site := measureSite(o, m, listed, calls)
			if all = append(all, site); site.own == 0 || site.Misplaced {
				continue
			}
			this := size{site.Table, site.own}
			votes[this]++
			if best := votes[size{site.Table, usual[site.Table]}]; votes[this] > best || votes[this] == best && site.own > usual[site.Table] {
				usual[site.Table] = site.own
			}
		}
	}
	for i := range all {
		all[i].Usual = usual[all[i].Table]
	}
	sites, next := make([][]layout.Site, len(maps)), 0
	for i, m := range maps {
		for range m.PatchSites {
			site := &all[next]
			site.Intact = o.Compiled && site.endsAtPrologue() || o.Joined && sharesSize(all, next)
			sites[i], next = append(sites[i], site.Site), next+1
		}
	}
	return sites
}

const (
	longestSite = 256 // bounds the time that one site takes
	endbrLength = 4
)

// measureSite reads the NOPs of a site. One that starts before its function goes on after the function's ENDBR.
// calls has the offsets of mcount's sites.
func measureSite(o *object.Object, m *codemap.Map, listed object.PatchSite, calls map[int]bool) measuredSite {
	s := measuredSite{m: m, end: listed.At, Site: layout.Site{At: listed.At, Table: listed.Table, OneCall: listed.Table == object.McountLocations}}
	item, known := m.Holding(s.At)
	s.Misplaced = known && item.At != s.At && item.Kind != codemap.Zeros
	for last := uint8(0); s.end < len(m.Code) && s.Size < longestSite && s.end-s.At < 2*longestSite; {
		in := model.Decode(m.Code[s.end:], m.Mode)
		if !in.Class.Pads() {
			if s.OneCall || in.Length != endbrLength || in.Opcode != 0x1e || !m.HasPrologue(s.end) {
				break
			}
			s.end += int(in.Length)
			continue
		}
		// Compilers write the longest NOP first. Clang does so before the entry, and again after it.
		grows := o.Compiled && in.Length > last && (!o.Clang || !m.StartsFunction(s.end) && !m.HasPrologue(max(s.end-endbrLength, 0)))
		if function, inside := m.Function(max(s.end-1, s.At)); grows || calls[s.end] || inside && function.End == s.end {
			s.own = cmp.Or(s.own, s.Size)
		}
		s.Size, s.end, last = min(s.Size+int(in.Length), longestSite), s.end+int(in.Length), in.Length
		if s.OneCall {
			break
		}
	}
	// NOPs that end at a jump's target may include its alignment.
	if s.end == len(m.Code) || !m.IsTarget(s.end) || m.StartsFunction(s.end) {
		s.own = cmp.Or(s.own, s.Size)
	}
	return s
}

// endsAtPrologue reports NOPs that lead straight into the setting up of a frame, which no overwriting leaves.
func (s *measuredSite) endsAtPrologue() bool {
	in := model.Decode(s.m.Code[s.end:], s.m.Mode)
	return s.m.HasPrologue(s.end) || in.Length > 1 && s.m.SavesRegisters(s.end) && !s.hasRemains()
}

// sharesSize reports whether a site is sized as one beside it in the table, as
// those of one source file are, and neither has the remains of a longer site after it.
func sharesSize(all []measuredSite, i int) bool {
	site := &all[i]
	alike := func(other measuredSite) bool {
		return other.Table == site.Table && (other.Size == site.Size || other.own == site.Size) && !other.hasRemains()
	}
	return site.Size < site.Usual && !site.hasRemains() &&
		(slices.ContainsFunc(all[max(i-1, 0):i], alike) || slices.ContainsFunc(all[i+1:min(i+2, len(all))], alike))
}

// hasRemains reports whether the bytes that a short site lacks are no start of a function:
// they hold faulty padding, they end in a NOP, or the prologue comes only after them.
func (s *measuredSite) hasRemains() bool {
	m, end := s.m, s.end+s.Usual-s.Size
	for at := s.end; at < min(end, len(m.Code)); {
		item, ok := m.Holding(at)
		switch {
		case !ok, item.Kind != codemap.Code && item.Kind != codemap.Nop, item.Inst.Is(0, 0x90) && item.Inst.Length == 1 && item.End == end:
			return true
		case codemap.PassageOf(&item.Inst) == codemap.Stops:
			return false
		}
		at = item.End
	}
	return m.HasPrologue(end)
}

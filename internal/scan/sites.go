package scan

import (
	"cmp"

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

	grown int // the length of the first NOP that is longer than the one before it, and not mcount's
}

// measureSites gives the patch sites of each section. No table states their
// size, so the usual one is the commonest in the object, or the larger of two.
func measureSites(o *object.Object, maps []*codemap.Map) map[*codemap.Map][]layout.Site {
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
			all = append(all, site)
			if site.own == 0 || site.Misplaced {
				continue
			}
			this := size{site.Table, site.own}
			votes[this]++
			if best := votes[size{site.Table, usual[site.Table]}]; votes[this] > best || votes[this] == best && site.own > usual[site.Table] {
				usual[site.Table] = site.own
			}
		}
	}
	sites := map[*codemap.Map][]layout.Site{}
	for _, site := range all {
		site.Usual = usual[site.Table]
		site.Intact = o.Compiled && site.Size < site.Usual && site.isIntact()
		if site.swallowsCode() {
			site.Size, site.Intact = site.own, false
		}
		sites[site.m] = append(sites[site.m], site.Site)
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
		if grows && !calls[s.end] && s.own == 0 {
			s.grown = int(in.Length)
		}
		if function, inside := m.Function(max(s.end-1, s.At)); grows || calls[s.end] || inside && function.End == s.end {
			s.own = cmp.Or(s.own, s.Size)
		}
		s.Size = min(s.Size+int(in.Length), longestSite)
		s.end += int(in.Length)
		last = in.Length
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

// swallowsCode reports a NOP that runs on past the usual end of the site and aligns nothing: it is cut off, and code completes it.
func (s *measuredSite) swallowsCode() bool {
	aligns := s.m.IsTarget(s.end) || s.m.StartsFunction(s.end) || (s.m.Address+uint64(s.end))%8 == 0
	return s.own < s.Usual && s.own+s.grown > s.Usual && !aligns
}

// isIntact reports whether the bytes that a short site lacks can be the start of its function, so that an
// attribute or other flags may have set its size. Only faulty padding or the remains of NOPs show damage.
func (s *measuredSite) isIntact() bool {
	m, end := s.m, s.end+s.Usual-s.Size
	function, inside := m.Function(s.end)
	if m.HasPrologue(s.end) || end > len(m.Code) || inside && end >= function.End {
		return true
	}
	if m.Code[s.end] == 0 || m.Code[s.end] == 8 {
		return false // the displacement of a long NOP is left
	}
	var last codemap.Item
	for at := s.end; at < end; at = last.End {
		var ok bool
		last, ok = m.Holding(at)
		if !ok || last.Kind != codemap.Code && !last.Inst.Class.Pads() {
			return false
		}
	}
	endsInNops := m.Code[end-1] == 0x90 && (last.At == end-1 || m.Code[end-2] == 0x90 && end-2 >= s.end)
	return !endsInNops
}

package scan

import (
	"github.com/nopdiff/nopdiff/internal/binary/codemap"
	"github.com/nopdiff/nopdiff/internal/binary/object"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// measureSites gives the patch sites of each section. No table states their
// size, so the usual one is the commonest in the object, or the larger of two.
func measureSites(o *object.Object, maps []*codemap.Map) [][]layout.Site {
	type size struct {
		table string
		bytes int
	}
	sites, votes, usual := make([][]layout.Site, len(maps)), map[size]int{}, map[string]int{}
	for i, m := range maps {
		for _, listed := range m.PatchSites {
			site := layout.Site{At: listed.At, Table: listed.Table, OneCall: listed.Table == object.McountLocations, MayDiffer: o.Compiled}
			item, known := m.Holding(site.At)
			site.Misplaced = known && item.At != site.At && item.Kind != codemap.Zeros
			end := measureNops(m, &site)
			// NOPs that end at a jump's target may include its alignment.
			if site.Size > 0 && !site.Misplaced && (end == len(m.Code) || !m.IsTarget(end) || startsFunction(m, end)) {
				this := size{site.Table, site.Size}
				votes[this]++
				if best := votes[size{site.Table, usual[site.Table]}]; votes[this] > best || votes[this] == best && site.Size > usual[site.Table] {
					usual[site.Table] = site.Size
				}
			}
			sites[i] = append(sites[i], site)
		}
	}
	for _, section := range sites {
		for i := range section {
			section[i].Usual = usual[section[i].Table]
		}
	}
	return sites
}

// longestSite bounds the time that one site takes.
const longestSite = 256

// measureNops sets the size of a site, and returns its end. One that starts
// before its function goes on after the function's ENDBR.
func measureNops(m *codemap.Map, site *layout.Site) (end int) {
	for end = site.At; end < len(m.Code) && site.Size < longestSite && end-site.At < 2*longestSite; {
		in := model.Decode(m.Code[end:], m.Mode)
		switch {
		case in.Class.Pads() && site.OneCall:
			site.Size = int(in.Length)
			return end + site.Size
		case in.Class.Pads():
			site.Size = min(site.Size+int(in.Length), longestSite)
		case site.OneCall || in.Length != 4 || !m.HasPrologue(end):
			return end
		}
		end += int(in.Length)
	}
	return end
}

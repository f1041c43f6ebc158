package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Scan is what `diffrun scan` adds to a report.
type Scan struct {
	Instructions int64         `json:"instructions"`
	Padding      Padding       `json:"padding"`
	Marks        []Mark        `json:"marks"`
	Files        []ScannedFile `json:"files"`
	PassedOver   Set           `json:"passed_over,omitzero"`       // the paths in folders, and the members of archives, that are no x86 objects
	Compressed   int64         `json:"compressed_files,omitempty"` // how many of those are compressed, and so may hold code
}

// Padding is how much of the code pads.
type Padding struct {
	Bytes    int64   `json:"bytes"`
	ByForm   []Share `json:"by_form"`
	ByLength []Share `json:"by_length"`
	ByPlace  []Share `json:"by_place"`
}

// A Share is one row of a breakdown. Merging adds rows of one name.
type Share struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
	Bytes int64  `json:"bytes"`
}

// A Mark is an IACA or SSC mark on an instruction boundary.
type Mark struct {
	Kind string `json:"kind"` // "start", "end" or "ssc"
	Form string `json:"form"`
	Tag  uint32 `json:"tag"`
	Place
}

// A ScannedFile is one file, or one member of an archive.
type ScannedFile struct {
	Name     string   `json:"name"`
	Format   string   `json:"format"`
	Code     int64    `json:"code_bytes"`     // in executable sections, and in any part of the file that could not be read
	Examined int64    `json:"examined_bytes"` // of those, known to be code or padding
	Padding  int64    `json:"padding_bytes"`
	Styles   []string `json:"styles,omitempty"` // that wrote its padding
}

// Total adds up the sizes of files.
func Total(files []ScannedFile) (total ScannedFile) {
	for _, f := range files {
		total.Code += f.Code
		total.Examined += f.Examined
		total.Padding += f.Padding
	}
	return total
}

// ExaminedShare is a percentage, rounded down so that only all of the code is 100%.
func (f ScannedFile) ExaminedShare() string {
	if f.Code == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", float64(1000*f.Examined/f.Code)/10)
}

func (p *Place) String() string {
	name := strings.TrimSpace(p.File+" "+p.Section) + fmt.Sprintf(" %#x", p.Address)
	if p.Symbol != "" {
		name += " in " + p.Symbol
	}
	return strings.TrimSpace(name)
}

// MostPlaces is how many places of one finding a report lists. Its count has them all.
const MostPlaces = 1000

// ListedPlaces gives Place and OtherPlaces together.
func (f *Finding) ListedPlaces() []Place {
	if f.Place == nil {
		return nil
	}
	return append([]Place{*f.Place}, f.OtherPlaces...)
}

// listOtherPlaces keeps the first of some places, so that the order of merging does not matter.
func (f *Finding) listOtherPlaces(places []Place) {
	places = slices.DeleteFunc(places, func(p Place) bool { return p == *f.Place })
	places = sortedSet(places, func(a, b Place) int { return cmp.Or(comparePlaces(&a, &b), cmp.Compare(a.Symbol, b.Symbol)) })
	f.OtherPlaces = places[:min(len(places), MostPlaces-1)]
}

// mostSites bounds the memory of a finding. Past it, a baseline goes by the count.
const mostSites = 1 << 16

// AddPlace records the nth place of a finding in a symbol.
func (f *Finding) AddPlace(place Place, symbol string, nth uint64) {
	if f.Place != nil && place != *f.Place && len(f.OtherPlaces) < MostPlaces-1 {
		f.OtherPlaces = append(f.OtherPlaces, place)
	}
	if len(f.Sites) < mostSites {
		f.Sites = append(f.Sites, fmt.Sprintf("%s\t%s\t%d", strings.TrimPrefix(place.File, f.Subject), symbol, nth))
	}
}

// readSite is the inverse of what AddPlace records. It fails for a site whose name was so long that only a hash is left.
func readSite(site string) (member, symbol string, nth uint64, ok bool) {
	fields := strings.Split(site, "\t")
	if len(fields) != 3 {
		return "", "", 0, false
	}
	nth, err := strconv.ParseUint(fields[2], 10, 64)
	return fields[0], fields[1], nth, err == nil
}

// placeOf gives the place of a site. Past the places that are listed, its address is not known.
func (f *Finding) placeOf(site string) (place Place, ok bool) {
	member, symbol, nth, ok := readSite(site)
	place = Place{File: f.Subject + member, Symbol: symbol}
	inSymbol := slices.DeleteFunc(f.ListedPlaces(), func(p Place) bool { // A site's symbol lacks the numbers that a compiler adds.
		return p.File != place.File || p.Symbol != symbol && !strings.HasPrefix(p.Symbol, symbol+".")
	})
	if nth > 0 && nth <= uint64(len(inSymbol)) {
		place = inSymbol[nth-1]
	}
	return place, ok
}

// moveWitness makes another of a finding's places the first. Only that of the witness had its bytes.
func (f *Finding) moveWitness(place Place) {
	if listed := f.ListedPlaces(); place != *f.Place {
		f.Place, f.Bytes = &place, ""
		f.listOtherPlaces(listed)
	}
}

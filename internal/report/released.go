package report

import (
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/rules"
)

// This file reads what efb6c78 and 1bd53fa wrote. Their findings have no Cause, and their
// lists of cases are not today's. But 1bd53fa named every small request that passed, and a
// sample of the others, so those can still be held against a new failure.

func (f *Finding) isReleased() bool { return f.Cause == "" }

// A releasedRecord is the part of a Record that only 1bd53fa wrote.
type releasedRecord struct {
	Passed  Set            `json:"passed,omitzero"`
	Skipped Set            `json:"skipped,omitzero"`
	Dropped Set            `json:"dropped,omitzero"`
	Failed  map[string]Set `json:"failed,omitempty"`
}

func (r *releasedRecord) joined(other *releasedRecord) releasedRecord {
	sum := releasedRecord{r.Passed.Union(other.Passed), r.Skipped.Union(other.Skipped), r.Dropped.Union(other.Dropped), map[string]Set{}}
	for _, failed := range []map[string]Set{r.Failed, other.Failed} {
		for id, set := range failed {
			sum.Failed[id] = sum.Failed[id].Union(set)
		}
	}
	return sum
}

func (r *releasedRecord) isReleased() bool { return !r.Passed.IsZero() || len(r.Failed) > 0 }

// judged reports whether the record shows that a case passed or failed.
func (r *releasedRecord) judged(name string) bool {
	return r.Passed.has(releasedKey(name)) || r.failed(name)
}

// passed reports whether the record shows that a case passed, each time that it was asked.
func (r *releasedRecord) passed(name string) bool {
	return r.Passed.has(releasedKey(name)) && !r.failed(name)
}

func (r *releasedRecord) failed(name string) bool {
	key := releasedKey(name)
	for _, set := range r.Failed {
		if set.has(key) {
			return true
		}
	}
	return false
}

// releasedKey gives the key that 1bd53fa had for a case. It spells a small request in fields of bits, and hashes any other.
func releasedKey(name string) Key {
	const lengthBits, posBits, powerBits, longestGroup = 13, 9, 5, 64
	r, err := layout.ParseRequestIn(splitName(name))
	if err != nil {
		return firstHash // a long name is only a hash, of another kind
	}
	if words := strings.SplitN(name, " ", 4); r.Op == layout.Layout && len(words) == 4 {
		r.Code = words[3]
	}
	isFar := r.Op != layout.Nop && (r.Length > longestGroup || r.Pos > uint64(max(r.Boundary, 32)))
	if r.Code != "" || r.Pos>>posBits != 0 || r.Length>>lengthBits != 0 || isFar {
		return Hash(r.Code, uint64(r.Context), uint64(r.Boundary), r.Pos, uint64(r.Length))
	}
	high := Key(r.Context)<<powerBits | Key(bits.Len(uint(r.Boundary)))
	if r.Op == layout.Align || r.Op == layout.Trap {
		return high<<(posBits+lengthBits) | Key(r.Pos)
	}
	return (high<<posBits|Key(r.Pos))<<lengthBits | Key(r.Length)
}

// hadSite reports whether a released finding may have had a site. Those of efb6c78 recorded none.
func (f *Finding) hadSite(site string) bool {
	member, symbol, nth, ok := readSite(site)
	if !ok || f.Places.IsZero() {
		return true
	}
	file := f.Place.File // which is spelt as it was then
	if at := strings.LastIndexByte(file, '('); member != "" && at >= 0 {
		file = file[:at] + member
	}
	key := Hash(filepath.Clean(file)+"\x00"+symbol, nth)
	return f.Places.has(key) || f.Places.beyond(key)
}

// predates reports whether a released baseline is of the same version of an assembler, and never judged some item of a finding's
// layout. The fault is then no change in the assembler: it is diffrun that has learnt to write that item.
func (c *comparison) predates(f *Finding) bool {
	i := slices.IndexFunc(c.now.Subjects, func(s Subject) bool { return s.Name == f.Subject })
	witness, err := layout.ParseRequest(f.Request)
	if i < 0 || err != nil || c.now.Subjects[i].Version == "" {
		return false
	}
	isSame, judged := false, map[string]bool{}
	for _, row := range c.rows {
		if row.Name != f.Subject || row.Mode != f.Mode || row.Version != c.now.Subjects[i].Version {
			continue
		}
		isSame = isSame || row.Record == nil || row.Record.isReleased()
		for _, item := range row.Items {
			judged[item.Op] = judged[item.Op] || item.Judged() > 0
		}
	}
	return isSame && slices.ContainsFunc(witness.Items, func(item layout.Item) bool { return !judged[item.Kind.String()] })
}

// excusesAlike reports whether the cause of a finding on requests or decodings is not at hand.
func (f *Finding) excusesAlike() bool {
	hasOwnWords := f.Rule == rules.TargetCrash.Name || f.Rule == rules.TargetError.Name
	needsShrinking := !hasOwnWords && (f.op() == layout.Layout.String() || f.op() == Decode)
	return (f.isReleased() || f.Unshrunk && needsShrinking) && f.Place == nil && (!f.Known || f.KnownAs == Baseline)
}

// isAlike matches findings where the cause of one is not at hand, because it is released or its witness was not shrunk.
// It asks only what was so before causes became finer, and what stays so while a witness shrinks.
func (f *Finding) isAlike(other *Finding) bool {
	switch {
	case f.Subject != other.Subject || f.Mode != other.Mode:
		return false
	case f.Place != nil:
		return (f.isReleased() || other.isReleased()) && f.Rule == other.Rule && f.Message == other.Message
	case !f.excusesAlike() && !other.excusesAlike():
		return false
	case f.NeedsHistory && other.NeedsHistory && f.IsOnDecoding() == other.IsOnDecoding():
		return true
	case strings.HasPrefix(f.Rule, "target-"):
		return f.Rule == other.Rule
	case f.op() != other.op():
		return false
	case f.op() == layout.Layout.String():
		// Which of these names a misplaced item depends on the layout around it.
		misplacing := []string{"item-order", "branch-target", "exact-length", "least-length"}
		return f.Rule == other.Rule || slices.Contains(misplacing, f.Rule) && slices.Contains(misplacing, other.Rule)
	}
	return f.Rule == other.Rule && (f.departure() == other.departure() || f.departure() == "" || other.departure() == "")
}

// departure gives the words in which a finding says how a decoder is wrong, or "".
func (f *Finding) departure() string {
	for _, words := range []string{" refuses ", " accepts ", " the wrong length ", " harmless"} {
		if strings.Contains(strings.TrimPrefix(f.Message, f.Subject), words) && (f.Request == "" || f.IsOnDecoding()) {
			return words
		}
	}
	return ""
}

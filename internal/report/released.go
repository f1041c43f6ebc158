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

// findReleasedOps notes the operations of each finding of 1bd53fa, which could span several. Today those may be several findings.
func (c *comparison) findReleasedOps() {
	for i := range c.findings {
		f := &c.findings[i]
		for _, row := range c.rows {
			if !row.record().Failed[f.ID].IsZero() {
				f.releasedOps = append(f.releasedOps, row.Op)
			}
		}
	}
}

// predates reports whether a finding's layout is one that a released baseline cannot speak for, because
// that release did not judge such items or sizes. The fault is then no sign of a change in the target.
func (c *comparison) predates(f *Finding) bool {
	i := slices.IndexFunc(c.now.Subjects, func(s Subject) bool { return s.Name == f.Subject })
	witness, err := layout.ParseRequest(f.Request)
	if i < 0 || err != nil || witness.Op != layout.Layout {
		return false
	}
	version, isReleased, asked := c.now.Subjects[i].Version, false, map[string]bool{}
	for _, row := range c.rows {
		if row.Name != f.Subject || row.Mode != f.Mode || row.Version != version {
			continue
		}
		if row.hasList() && row.Items != nil && row.Plan == c.plan { // it has been renewed
			return false
		}
		isReleased = isReleased || row.Record == nil || row.Record.isReleased() && (row.Items != nil || version != "")
		for _, item := range row.Items {
			// An adapter, which has no version, does its own skipping. For an assembler it was diffrun that could not write the item.
			asked[item.Op] = asked[item.Op] || version == "" || item.Judged() > 0
		}
	}
	isNew := func(item layout.Item) bool { return !asked[item.Kind.String()] }
	return isReleased && (slices.ContainsFunc(witness.Items, isNew) || c.needsNewSizes(f, witness) || c.wasMisread(f, witness.Items))
}

// needsNewSizes reports whether a finding shows only in layouts that are larger than any of 1bd53fa.
func (c *comparison) needsNewSizes(f *Finding, witness layout.Request) bool {
	const longestChain = 66 // of jumps that make each other grow
	record := c.now.row(f.Subject, f.Mode, f.op()).record()
	cases := record.Failing[f.ID]
	// A chain does not show in the count of items, but the longer ones are all in a series, beside the list.
	if cases != nil && cases.without(record.Beside) == nil && countReferences(witness.Items) > longestChain {
		return true
	}
	// A witness may make a long distance of data, where another case does it with an alignment. A file has only the short cases.
	short := cases.those(func(name string) bool { return len(name) <= longestName })
	return !slices.ContainsFunc(append(short.Requests(), witness), hasReleasedSizes)
}

// hasReleasedSizes reports whether a layout is in no way larger than those that 1bd53fa asked.
func hasReleasedSizes(r layout.Request) bool {
	const mostItems, mostReferences, largestNumber, largestBoundary = 1024, 320, 1024, 1 << 17
	isLarge := func(it layout.Item) bool {
		return max(it.N, len(it.Code)) > largestNumber || it.Boundary > largestBoundary
	}
	return len(r.Items) <= mostItems && countReferences(r.Items) <= mostReferences && !slices.ContainsFunc(r.Items, isLarge)
}

func countReferences(items []layout.Item) (n int) {
	for _, it := range items {
		if it.Kind.UsesLabel() {
			n++
		}
	}
	return n
}

// mayBeMisread reports whether a released finding may be on a right form of an item that was not known then, such as a MOV for addr.
func (f *Finding) mayBeMisread() bool { return f.isReleased() && f.Rule == rules.ItemOrder.Name }

// wasMisread reports whether a layout has each kind of item of such a finding, which the run does not make again.
// The release failed layouts with those items whatever they held, so it does not show that they were right.
func (c *comparison) wasMisread(f *Finding, items []layout.Item) bool {
	isMissing := func(it layout.Item) bool { return !layout.Has(items, it.Kind) }
	return slices.ContainsFunc(c.findings, func(before Finding) bool {
		if !before.mayBeMisread() || before.Subject != f.Subject || before.Mode != f.Mode {
			return false
		}
		witness, err := layout.ParseRequest(before.Request)
		return err == nil && !slices.ContainsFunc(witness.Items, isMissing) && IndexOfCause(c.now.Findings, &before) < 0
	})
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
		return f.Rule == other.Rule && (slices.Contains(f.releasedOps, other.op()) || slices.Contains(other.releasedOps, f.op()))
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

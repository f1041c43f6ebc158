package report

import (
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Record says what became of each request of one operation and mode, so that
// a later run can tell what got worse. In a campaign it covers the last run.
type Record struct {
	// Asked sums a hash of each request. Two records with one sum are of the same requests.
	Asked uint64 `json:"asked,string"`
	// Telling counts the judged replies that show something: an empty padding is right in every table.
	Telling  int64    `json:"telling"`
	Contexts []string `json:"contexts,omitempty"` // in which a request was judged

	Passed  Set            `json:"passed,omitzero"`
	Skipped Set            `json:"skipped,omitzero"` // left out if all were
	Dropped Set            `json:"dropped,omitzero"`
	Failed  map[string]Set `json:"failed,omitempty"` // by the ID of the finding
}

// NoCause stands in for a finding where a request was dropped although no finding explains that. Such a run is never OK.
const NoCause = "no known cause"

// Count records the fate of one request: the ID of its finding, or "" if it has none.
func (c *Coverage) Count(request *layout.Request, reply *layout.Reply, finding string) {
	if c.Record == nil {
		c.Record = new(Record)
	}
	record, key := c.Record, keyOf(request)
	record.Asked += mix(uint64(key))
	var fate Coverage
	switch {
	case finding == NoCause:
		fate.Dropped, fate.Unexplained = 1, 1
		record.Dropped.Add(key)
	case finding != "":
		fate.Failed = 1
		if record.Failed == nil {
			record.Failed = map[string]Set{}
		}
		failed := record.Failed[finding]
		failed.addNamed(key, func() caseName { return caseName{text: string(layout.AppendRequest(nil, *request))} })
		record.Failed[finding] = failed
	case reply.Status == layout.Skip:
		fate.Skipped = 1
		record.Skipped.Add(key)
	case reply.Status == layout.Unasked:
		fate.Dropped = 1
		record.Dropped.Add(key)
	default:
		fate.Passed = 1
		record.Passed.Add(key)
	}
	if c.addCounts(&fate); request.Op == layout.Layout {
		c.countItems(request.Items, &fate)
	}
	if reply.Status == layout.Skip || fate.Dropped > 0 { // a finding may be on how the target ends, whatever it replied
		return
	}
	if finding != "" || reply.Status != layout.Bytes || len(reply.Code) > 0 {
		record.Telling++
	}
	record.Contexts = union(record.Contexts, request.Context.String())
}

// countItems adds the fate of a layout to each kind among its items.
func (c *Coverage) countItems(items []layout.Item, fate *Coverage) {
	for i, kind := range layout.Kinds {
		if i == len(c.Items) {
			c.Items = append(c.Items, Coverage{Op: kind.String()})
		}
		if layout.Has(items, kind) {
			c.Items[i].addCounts(fate)
		}
	}
}

// The widths of the fields in a key that spells its request.
const lengthBits, posBits, powerBits = 13, 9, 5

// keyOf spells a simple request so that neighbours make runs. The operation and mode are those of the Coverage.
func keyOf(r *layout.Request) Key {
	const longestGroup = 64
	if r.Op == layout.Layout {
		return Hash(r.ItemsText(), uint64(r.Context), 0, r.Pos, 0)
	}
	if r.Code != "" || r.Pos>>posBits != 0 || r.Length>>lengthBits != 0 || r.Op != layout.Nop && (r.Length > longestGroup || r.Pos > uint64(max(r.Boundary, 32))) {
		return Hash(r.Code, uint64(r.Context), uint64(r.Boundary), r.Pos, uint64(r.Length))
	}
	high := Key(r.Context)<<powerBits | Key(bits.Len(uint(r.Boundary)))
	if r.Op == layout.Align || r.Op == layout.Trap {
		return high<<(posBits+lengthBits) | Key(r.Pos)
	}
	return (high<<posBits|Key(r.Pos))<<lengthBits | Key(r.Length)
}

// request is the inverse of keyOf, for a key that is no hash.
func (c *Coverage) request(key Key, mode oracle.Mode) (r layout.Request, ok bool) {
	op, context := slices.Index(layout.OpNames, c.Op), key>>(powerBits+posBits+lengthBits)
	r = layout.Request{
		Op: layout.Op(op), Mode: mode, Context: layout.Context(context), Boundary: 1 << (key >> (posBits + lengthBits) % (1 << powerBits)) >> 1,
		Pos: uint64(key >> lengthBits % (1 << posBits)), Length: int(key % (1 << lengthBits)),
	}
	if r.Op == layout.Align || r.Op == layout.Trap {
		r.Pos, r.Length = uint64(r.Length), 0
	}
	return r, op >= 0 && context < Key(len(layout.ContextNames))
}

// FailedRequests lists the requests of the findings, as far as the records spell them.
func (r *Report) FailedRequests() (requests []layout.Request) {
	for s, c := range r.rows() {
		for _, id := range slices.Sorted(maps.Keys(c.record().Failed)) {
			failed := c.Record.Failed[id]
			for _, key := range failed.tidy() {
				if request, ok := c.request(key, s.Mode); ok {
					requests = append(requests, request)
				}
			}
		}
	}
	return requests
}

// Passed reports whether the record shows that a subject got a request right.
func (r *Report) Passed(subject string, request layout.Request) bool {
	return r.row(subject, request.Mode, request.Op.String()).record().passed(keyOf(&request), false)
}

// Forget empties the records, and keeps the counts.
func (r *Report) Forget() {
	for _, c := range r.rows() {
		c.Record = new(Record)
	}
}

// Remember adds the records of another report, but not its counts.
func (r *Report) Remember(other *Report) {
	for s, c := range other.rows() {
		if row := r.row(s.Name, s.Mode, c.Op); row != nil {
			row.Record = row.record().joined(c.record())
		}
	}
}

// passed reports whether a request is known to have passed, each time that it was asked.
// If it is known to have been asked, that needs no sample of those that passed.
func (r *Record) passed(key Key, wasAsked bool) bool {
	sampled := r.Passed.has(key)
	clearOf := func(s *Set) bool { return s.lacks(key) || sampled && !s.has(key) }
	for _, failed := range r.Failed {
		if !clearOf(&failed) {
			return false
		}
	}
	return (sampled || wasAsked && !r.Passed.IsZero()) && clearOf(&r.Skipped) && (sampled || r.Dropped.lacks(key))
}

// apartFrom leaves out the skipped requests if another row skipped the same. One
// that the other row judged is then known to be none of them, even beyond their sample.
func (c *Coverage) apartFrom(other *Coverage) *Coverage {
	if c == nil || other == nil || c.Skipped != other.Skipped || !slices.Equal(c.record().Skipped.tidy(), other.record().Skipped.tidy()) {
		return c
	}
	row, record := *c, *c.record()
	row.Record, record.Skipped = &record, Set{}
	return &row
}

// judged reports whether a request may have passed or failed.
func (r *Record) judged(key Key) bool {
	for _, failed := range r.Failed {
		if !failed.lacks(key) {
			return true
		}
	}
	return !r.Passed.lacks(key)
}

func (r *Record) judgedNothing() bool { return r.Passed.IsZero() && len(r.Failed) == 0 }

// joined changes neither record.
func (r *Record) joined(other *Record) *Record {
	sum := &Record{
		Asked: r.Asked + other.Asked, Telling: r.Telling + other.Telling, Contexts: union(slices.Clone(r.Contexts), other.Contexts...),
		Passed: r.Passed.Union(other.Passed), Skipped: r.Skipped.Union(other.Skipped), Dropped: r.Dropped.Union(other.Dropped),
		Failed: map[string]Set{},
	}
	for _, failed := range []map[string]Set{r.Failed, other.Failed} {
		for id, set := range failed {
			sum.Failed[id] = sum.Failed[id].Union(set)
		}
	}
	return sum
}

// record is empty for a row that is absent, or from a report without records.
func (c *Coverage) record() *Record {
	if c == nil || c.Record == nil {
		return new(Record)
	}
	return c.Record
}

// rows yields each operation of each subject and mode.
func (r *Report) rows() iter.Seq2[*Subject, *Coverage] {
	return func(yield func(*Subject, *Coverage) bool) {
		for i := range r.Subjects {
			for j := range r.Subjects[i].Coverage {
				if !yield(&r.Subjects[i], &r.Subjects[i].Coverage[j]) {
					return
				}
			}
		}
	}
}

func (r *Report) row(subject string, mode oracle.Mode, op string) *Coverage {
	for s, c := range r.rows() {
		if s.Mode == mode && s.Name == subject && c.Op == op {
			return c
		}
	}
	return nil
}

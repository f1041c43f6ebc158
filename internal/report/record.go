package report

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Record says what became of the requests of one operation and mode. It names those that failed and those that
// were not judged. A later run with the same list therefore knows that each of its other requests passed.
type Record struct {
	// List sums a hash of each request, so it is the same however the work was divided. It is 0 where no cases are recorded.
	List uint64 `json:"asked,string"`
	// Telling counts the judged replies that show something: an empty padding is right in every table.
	Telling  int64    `json:"telling"`
	Contexts []string `json:"contexts,omitempty"` // in which a request was judged

	Failing map[string]Cases `json:"failing,omitempty"` // by the ID of the finding
	Skips   Cases            `json:"skips,omitempty"`
	Drops   Cases            `json:"drops,omitempty"`
	Beside  Cases            `json:"beside,omitempty"` // those that are not in the list, whatever became of them
	// Passing names some that passed. The first ones tell what became of a request that was asked for by name.
	// The short layouts are what two lists mostly share, when a target has learnt another item.
	Passing Cases `json:"passing,omitempty"`
	// Accepted has those that a later run with --request saw fail and took into the baseline.
	Accepted Cases `json:"accepted,omitempty"`

	releasedRecord
}

// mostPassing is more than a user names with --request, or than a campaign has witnesses.
const mostPassing = 1 << 11

// NoCause stands in for a finding where a request was dropped although no finding explains that. Such a run is never OK.
const NoCause = "no known cause"

// Count records the fate of one request: the ID of its finding, or "" if it has none.
func (c *Coverage) Count(request *layout.Request, reply *layout.Reply, finding string) {
	var room [2 * longestName]byte
	name := appendName(room[:0], request)
	c.countNamed(name, request, reply, finding)
	c.Record.List += mix(uint64(Hash(name)))
}

// CountBeside is Count for a request that is not in the list, since the list depends on its reply, or it depends on the replies to others.
func (c *Coverage) CountBeside(request *layout.Request, reply *layout.Reply, finding string) {
	name := appendName(nil, request)
	c.countNamed(name, request, reply, finding)
	c.Record.Beside = append(c.Record.Beside, stored(string(name)))
}

func (c *Coverage) countNamed(name []byte, request *layout.Request, reply *layout.Reply, finding string) {
	if c.Record == nil {
		c.Record = new(Record)
	}
	record := c.Record
	var fate Coverage
	switch {
	case finding == NoCause:
		fate.Dropped, fate.Unexplained = 1, 1
	case finding != "":
		fate.Failed = 1
	case reply.Status == layout.Skip:
		fate.Skipped = 1
	case reply.Status == layout.Unasked:
		fate.Dropped = 1
	default:
		fate.Passed = 1
	}
	c.addCounts(&fate)
	if request.Op == layout.Layout {
		c.countItems(request.Items, &fate)
	}

	switch {
	case fate.Passed > 0:
		if len(record.Passing) < mostPassing || request.Op == layout.Layout && len(name) <= longestName {
			record.Passing = append(record.Passing, string(name))
		}
	case c.isTooLong():
	case fate.Failed > 0:
		if record.Failing == nil {
			record.Failing = map[string]Cases{}
		}
		record.Failing[finding] = append(record.Failing[finding], string(name))
	case fate.Skipped > 0:
		record.Skips = append(record.Skips, string(name))
	default:
		record.Drops = append(record.Drops, string(name))
	}

	if reply.Status == layout.Skip || fate.Dropped > 0 { // a finding may be on how the target ends, whatever it replied
		return
	}
	if finding != "" || reply.Status != layout.Bytes || len(reply.Code) > 0 {
		record.Telling++
	}
	record.Contexts = union(record.Contexts, request.Context.String())
}

func (c *Coverage) isTooLong() bool { return c.Failed+c.Skipped+c.Dropped > mostCases }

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

// appendName names a request as a case: its text, and after that any context in brackets.
func appendName(name []byte, request *layout.Request) []byte {
	name = layout.AppendRequest(name, *request)
	if request.Context != layout.Plain {
		name = append(name, " ("+request.Context.String()+")"...)
	}
	return name
}

// splitName is the inverse of appendName.
func splitName(name string) (request, context string) {
	request, context, _ = strings.Cut(name, " (")
	return request, strings.TrimSuffix(context, ")")
}

// Requests reads the cases that are requests, and leaves out the hashes.
func (c Cases) Requests() (requests []layout.Request) {
	for _, name := range c {
		if request, err := layout.ParseRequestIn(splitName(name)); err == nil {
			requests = append(requests, request)
		}
	}
	return requests
}

// Requests gives the requests that show a finding, in order.
func (f *Finding) Requests() []layout.Request {
	return append(Cases(slices.Clone(f.After)), f.witnessName()).Requests()
}

// Passed reports whether a run of a few requests shows that a subject got one of them right.
func (r *Report) Passed(subject string, request layout.Request) bool {
	record, name := r.row(subject, request.Mode, request.Op.String()).record(), string(appendName(nil, &request))
	return record.Passing.lookup()(name) && !record.allFailing().lookup()(name)
}

// ForgetCases leaves only the counts of a run that had no fixed list.
func (r *Report) ForgetCases() {
	for _, c := range r.rows() {
		c.forgetCases()
	}
}

func (c *Coverage) forgetCases() {
	c.Record = &Record{Telling: c.record().Telling, Contexts: c.record().Contexts}
}

// FailingCases gives the cases of each finding, by its ID.
func (r *Report) FailingCases() map[string]Cases {
	all := map[string]Cases{}
	for _, c := range r.rows() {
		for id, cases := range c.record().Failing {
			all[id] = append(all[id], cases...)
		}
	}
	return all
}

// StartAnew forgets what the earlier runs of a campaign have checked, since the subject may have changed. Their counts stay.
func (r *Report) StartAnew() {
	r.Remarks = nil
	for _, c := range r.rows() {
		c.Record, c.Unexplained = new(Record), 0
	}
}

// trimRecords leaves out what no later run needs.
func (r *Report) trimRecords() {
	named := r.namesRequests()
	isShortLayout := func(name string) bool {
		return len(name) <= longestName && strings.HasPrefix(name, layout.Layout.String()+" ")
	}
	for _, c := range r.rows() {
		record := c.record()
		if !named {
			record.Passing = record.Passing.those(isShortLayout)
		}
		if c.Judged() == 0 { // the count says as much
			record.Skips, record.Drops, record.Skipped, c.Items = nil, nil, Set{}, nil
		} else if c.isTooLong() {
			c.forgetCases()
		}
	}
}

func (r *Report) namesRequests() bool {
	return slices.ContainsFunc(r.Scopes, func(scope Scope) bool { return scope.Requests != nil })
}

func (r *Record) didNotPass() Cases { return slices.Concat(r.allFailing(), r.Skips, r.Drops) }

func (r *Record) allFailing() Cases { return slices.Concat(slices.Collect(maps.Values(r.Failing))...) }

// joined changes neither record.
func (r *Record) joined(other *Record) *Record {
	sum := &Record{
		List: r.List + other.List, Telling: r.Telling + other.Telling, Contexts: union(slices.Clone(r.Contexts), other.Contexts...),
		Failing: map[string]Cases{}, Skips: slices.Concat(r.Skips, other.Skips), Drops: slices.Concat(r.Drops, other.Drops),
		Passing: slices.Concat(r.Passing, other.Passing),
		Beside:  slices.Concat(r.Beside, other.Beside), releasedRecord: r.releasedRecord.joined(&other.releasedRecord),
	}
	for _, failing := range []map[string]Cases{r.Failing, other.Failing} {
		for id, cases := range failing {
			sum.Failing[id] = append(sum.Failing[id], cases...)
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

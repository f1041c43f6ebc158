package run

import (
	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// An orderedBatch is decode requests that one process gets in a given order. The panel
// judges one mode at a time, so the target is asked once, and the replies are handed out by mode.
type orderedBatch struct {
	requests []layout.Request
	replies  []layout.Reply
	unjudged map[oracle.Mode][]layout.Reply // nil until the target has been asked
}

// inOrder makes some requests the decoder's cases from now on, and returns the feed that gives them to the panel.
func (d *Decoder) inOrder(requests []layout.Request) Feed {
	d.ordered = orderedBatch{requests: requests}
	list := new(gen.List)
	for _, r := range requests {
		list.Add(r.Mode, []byte(r.Code))
	}
	return list
}

// askOrdered gives the replies to the next cases of the feed, which are all of one mode.
func (d *Decoder) askOrdered(cases []layout.Request) ([]layout.Reply, error) {
	b := &d.ordered
	if b.unjudged == nil {
		replies, err := d.ask(b.requests)
		if err != nil {
			return nil, err
		}
		b.replies = replies
		b.unjudged = map[oracle.Mode][]layout.Reply{}
		for i, r := range b.requests {
			b.unjudged[r.Mode] = append(b.unjudged[r.Mode], replies[i])
		}
	}
	mode := cases[0].Mode
	replies := b.unjudged[mode]
	b.unjudged[mode] = replies[len(cases):]
	return replies[:len(cases)], nil
}

// index tells where in the batch some code first got a wrong answer, or is -1.
func (b *orderedBatch) index(mode oracle.Mode, code []byte, wrong oracle.Result) int {
	for i := range b.replies {
		if b.requests[i].Mode == mode && b.requests[i].Code == string(code) && resultOf(&b.replies[i]) == wrong {
			return i
		}
	}
	return -1
}

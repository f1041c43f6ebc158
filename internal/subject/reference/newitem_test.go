package reference_test

import (
	"os"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
)

// addrCX is a made-up item, which is like addr with the counter register. This is its one row.
var addrCX = &layout.Kind{
	Name: "addr-cx", Fields: layout.AddrItem.Fields, Role: layout.Instruction, Refers: layout.Address,
	Size: layout.AddrItem.Size, Reach: layout.AddrItem.Reach, Weight: 16,
	Forms: func(r *layout.Reader, _ *layout.Item, at int) {
		if end := at + 5; r.Mode == oracle.Mode32 && r.Has(at, "\xb9") && end <= len(r.Code) {
			r.Offer(layout.Form{End: end, Holds: r.Number(at+1, 4)})
		}
	},
}

// writeAddrCX is its one method of the builder.
func writeAddrCX(w *reference.Writer, it *layout.Item) { w.LoadAddress(1, w.Label(it.N)) }

// The generators read the table once, so the item is added before any test.
func TestMain(m *testing.M) {
	layout.Kinds = append(layout.Kinds, addrCX)
	reference.Writers[addrCX] = writeAddrCX
	os.Exit(m.Run())
}

// unmatched names the kinds that have a row and no method, or a method and no row.
func unmatched() (names []string) {
	for _, kind := range layout.Kinds {
		if reference.Writers[kind] == nil {
			names = append(names, kind.Name)
		}
	}
	for kind := range reference.Writers {
		if !slices.Contains(layout.Kinds, kind) {
			names = append(names, kind.Name)
		}
	}
	return names
}

func TestEachRowHasAMethodOfTheBuilder(t *testing.T) {
	if names := unmatched(); names != nil {
		t.Fatalf("these items lack a row in layout.Kinds or a method in reference.Writers: %v", names)
	}
	all := layout.Kinds
	layout.Kinds = all[:len(all)-1]
	withoutRow := unmatched()
	layout.Kinds = all

	delete(reference.Writers, addrCX)
	withoutMethod := unmatched()
	reference.Writers[addrCX] = writeAddrCX

	if want := []string{addrCX.Name}; !slices.Equal(withoutRow, want) || !slices.Equal(withoutMethod, want) {
		t.Errorf("without its row %v is missed, and without its method %v", withoutRow, withoutMethod)
	}
}

func TestAMadeUpItemIsParsedDrawnJudgedAndShrunk(t *testing.T) {
	const text = "layout 32 16 label:0 addr-cx:0"
	if r, err := layout.ParseRequest(text); err != nil || r.String() != text {
		t.Fatalf("%v: %s", err, r)
	}

	drawn := 0
	check := func(answer func(layout.Request) layout.Reply) *report.Report {
		target := run.Target{Depth: gen.Quick, Subject: &subject.Func{Label: "builder", Accepts: func(r layout.Request) bool { return r.Op == layout.Layout }, Answer: answer}}
		r, err := run.On(panel.New(nil, nil)).Check(t.Context(), []run.Target{target}, run.DefaultPlan([]oracle.Mode{32}, nil))
		if err != nil || len(r.Errors) > 0 {
			t.Fatal(err, r)
		}
		return r
	}
	right := reference.New("").Answer
	r := check(func(r layout.Request) layout.Reply {
		if layout.Has(r.Items, addrCX) {
			drawn++
		}
		return right(r)
	})
	if len(r.Findings) > 0 || drawn < 100 {
		t.Fatalf("%d layouts have the item; findings: %+v", drawn, r.Findings)
	}

	// This writer is wrong only for a label with a high number, so the first witness is a large one.
	reference.Writers[addrCX] = func(w *reference.Writer, it *layout.Item) {
		if it.N < 5 {
			writeAddrCX(w, it)
		} else {
			w.Op(0xb9, 0xff, 0xff, 0xff, 0xff)
		}
	}
	defer func() { reference.Writers[addrCX] = writeAddrCX }()
	r = check(right)
	if len(r.Findings) != 1 || r.Findings[0].Rule != "branch-target" {
		t.Fatalf("%+v", r.Findings)
	}
	if witness, err := layout.ParseRequest(r.Findings[0].Request); err != nil || len(witness.Items) != 2 || !layout.Has(witness.Items, addrCX) {
		t.Errorf("%v: %s", err, r.Findings[0].Request)
	}
}

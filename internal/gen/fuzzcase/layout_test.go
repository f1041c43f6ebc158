package fuzzcase

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestALayoutSurvivesItsFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 1000 {
		r := gen.RandomLayout(random, modes[i%3])
		if items := r.Items; len(items) > mostItems || slices.ContainsFunc(items, func(it layout.Item) bool { return it.MostBytes() > 256 || it.N >= mostNumber }) {
			continue
		}
		name, args := Seed(r, "")
		for want, args := range map[string][]any{name: args, RequestTarget: RequestSeed(r)} {
			if target, c, err := Read("crasher", Marshal(args)); err != nil || target != want || !c.Requests[0].Equal(r) {
				t.Fatalf("%+v for %s comes back as %+v for %s: %v", r, want, c, target, err)
			}
		}
	}
}

func TestAnyDataIsAValidLayout(t *testing.T) {
	random, kinds := rand.NewChaCha8([32]byte{}), map[*layout.Kind]bool{}
	for i := range 3000 {
		data := make([]byte, i%400)
		_, _ = random.Read(data)
		r := Layout(data, uint8(i), 0).Requests[0]
		if back, err := layout.ParseRequest(string(layout.AppendRequest(nil, r))); err != nil || !back.Equal(r) {
			t.Fatalf("% x gives %+v: %v", data, r, err)
		}
		for _, it := range r.Items {
			kinds[it.Kind] = true
		}
	}
	if len(kinds) != layoutKinds {
		t.Error(kinds)
	}
}

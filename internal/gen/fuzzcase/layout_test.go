package fuzzcase

import (
	"crypto/sha256"
	"encoding/hex"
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
		if items := r.Items; len(items) > mostItems || slices.ContainsFunc(items, func(it layout.Item) bool { return it.MostBytes() > 256 || max(it.N, it.Minus) >= mostNumber }) {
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

// anyData yields random inputs of every length, each with a mode.
func anyData(yield func(data []byte, mode uint8) bool) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 3000 {
		data := make([]byte, i%400)
		_, _ = random.Read(data)
		if !yield(data, uint8(i)) {
			return
		}
	}
}

func TestAnyDataIsAValidLayoutAndEachRowIsAmongThem(t *testing.T) {
	table := layout.Kinds
	defer func() { layout.Kinds = table }()
	madeUp := *layout.StoreItem
	madeUp.Name = "made-up"
	madeUp.Fields = append(slices.Clip(madeUp.Fields), layout.Field{Holds: layout.WidthField, Least: 2, Most: 4})
	layout.Kinds = append(slices.Clip(table), &madeUp)

	kinds := map[*layout.Kind]bool{}
	for data, mode := range anyData {
		for _, data := range [][]byte{data, append([]byte(allKinds), data...)} {
			r := Layout(data, mode, 0).Requests[0]
			if back, err := layout.ParseRequest(r.String()); err != nil || !back.Equal(r) {
				t.Fatalf("% x gives %s: %v", data, r, err)
			}
			for _, it := range r.Items {
				kinds[it.Kind] = true
			}
		}
	}
	if len(kinds) != len(layout.Kinds) {
		t.Error(kinds)
	}
}

func TestStoredInputsKeepTheirMeaning(t *testing.T) {
	const asReleased = "082fff9a71a4795e" // by 1bd53fa
	sum := sha256.New()
	for data, mode := range anyData {
		sum.Write(layout.AppendRequest(nil, Layout(data, mode, 0).Requests[0]))
	}
	if got := hex.EncodeToString(sum.Sum(nil)[:8]); got != asReleased {
		t.Errorf("the layouts of some data hash to %s", got)
	}
}

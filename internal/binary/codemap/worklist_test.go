package codemap

import (
	"math/rand/v2"
	"testing"

	"github.com/nopdiff/nopdiff/internal/binary/object"
)

func TestWorklistIsASet(t *testing.T) {
	const size = 300
	random := rand.New(rand.NewPCG(1, 2))
	maps := []*Map{{Section: &object.Section{Code: make([]byte, size)}}, {Section: &object.Section{Code: make([]byte, size)}}}
	var list worklist
	waiting := map[place]bool{}
	for step := 0; step < 5000 || len(waiting) > 0; step++ {
		if step < 5000 && random.IntN(2) == 0 {
			p := place{maps[random.IntN(2)], random.IntN(size + 1)}
			list.add(p)
			waiting[p] = true
			continue
		}
		if step%7 == 0 {
			list.reverse()
		}
		p, ok := list.take()
		if ok != (len(waiting) > 0) || ok && !waiting[p] {
			t.Fatalf("step %d: took %d, %v, with %d waiting", step, p.at, ok, len(waiting))
		}
		delete(waiting, p)
	}
}

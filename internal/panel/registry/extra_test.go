//go:build extra

package registry

import (
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

func TestExtraTwoBuildsAreTwo(t *testing.T) {
	five := testenv.Newest(t, "lib/libcapstone.so.5")
	if strings.HasPrefix(mustOpen(t, Options{Names: []string{"capstone"}}).Oracles[0].Info().Version, "5.") {
		five = faulty(t) // the system has 5, so any other library will do
	}
	for _, isolated := range []bool{false, true} {
		set := mustOpen(t, Options{Names: []string{"capstone=" + five, "capstone"}, Isolate: isolated})
		again, err := set.Again()
		if err != nil {
			t.Fatal(err)
		}
		defer again.Close()
		for _, s := range []*Set{set, again} {
			a, b := s.Oracles[0], s.Oracles[1]
			// The releases print the operands of this exchange in opposite orders.
			if code := []byte{0x41, 0x90}; a.Info() == b.Info() || a.Describe(oracle.Mode64, code) == b.Describe(oracle.Mode64, code) {
				t.Errorf("isolated %v: %v and %v are one library", isolated, a.Info(), b.Info())
			}
		}
	}
}

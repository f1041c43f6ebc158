package assemblers

import (
	"errors"
	"slices"
	"testing"

	et "github.com/nopdiff/nopdiff/encoder/encodertest"
)

// expectFaults requires that these rules are broken, by the release that go.mod names. With -v it shows the findings.
func expectFaults(t *testing.T, e et.Encoder, want ...string) {
	t.Helper()
	var broken []string
	err := et.Check(e)
	if wrong, ok := errors.AsType[*et.Error](err); ok {
		t.Log(wrong)
		for _, f := range wrong.Findings {
			broken = append(broken, f.Rule)
		}
	} else if err != nil {
		t.Fatal(err)
	}
	for _, rule := range want {
		if !slices.Contains(broken, rule) {
			t.Errorf("no finding breaks %s", rule)
		}
	}
}

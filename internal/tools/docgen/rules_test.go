package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTodaysRules(t *testing.T) {
	table := rulesPage()
	if page, err := os.ReadFile("../../../docs/rules.md"); err != nil || !strings.Contains(string(page), startMarker+table+endMarker) {
		t.Errorf("run `make docs` (%v)", err)
	}
}

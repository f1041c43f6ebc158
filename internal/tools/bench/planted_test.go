package main

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestPlantedFaultsAreFound(t *testing.T) {
	testenv.Tool(t, "objdump")
	for _, program := range gatedPrograms {
		h := hostOf(testenv.Tool(t, program))
		sites := h.sites
		if stock := h.findings(); len(stock) > 0 {
			t.Errorf("%s has a finding before any is planted: %s", program, stock[0].Message)
		}
		if len(sites) < 50 {
			t.Errorf("%s has only %d sites", program, len(sites))
		}
		for _, f := range fills {
			if missed := f.missed(h); 100*len(missed) > (100-plantedGoal)*len(sites) {
				t.Errorf("%s, %s: of %d sites these are missed: %x", program, f.name, len(sites), missed)
			}
		}
	}
}

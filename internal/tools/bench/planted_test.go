package main

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestPlantedFaultsAreFound(t *testing.T) {
	testenv.Tool(t, "objdump")
	for _, program := range plantedPrograms {
		content, sites := sitesOf(testenv.Tool(t, program))
		if len(sites) < 50 {
			t.Errorf("%s has only %d sites", program, len(sites))
		}
		for _, f := range fills {
			if missed := f.missed(content, sites); 100*len(missed) > (100-plantedGoal)*len(sites) {
				t.Errorf("%s, %s: of %d sites these are missed: %x", program, f.name, len(sites), missed)
			}
		}
	}
}

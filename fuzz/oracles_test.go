package fuzz

import (
	"errors"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/capstone"
)

// openOracles returns every oracle that is found, but for those that start a program for each batch.
// They stay open until the process ends. It panics because go-118-fuzz-build's F.Fatal does nothing.
var openOracles = sync.OnceValue(func() []oracle.Oracle {
	set, err := registry.Open(registry.Options{Bulk: true})
	if err != nil {
		panic(err)
	}
	path := os.Getenv("NOPDIFF_TEST_CAPSTONE5")
	if path == "" {
		return set.Oracles
	}
	second, err := capstone.Open(path)
	if err != nil {
		panic(err)
	}
	return append(slices.Clip(set.Oracles), second)
})

func TestCapstoneIsAmongTheOracles(t *testing.T) {
	if !slices.ContainsFunc(openOracles(), func(o oracle.Oracle) bool { return o.Info().Name == "capstone" }) {
		testenv.Missing(t, errors.New("the targets run without Capstone"))
	}
}

// arbiters leaves out the decoders, whose faults on odd bytes are FuzzDecoders' to find.
func arbiters(all []oracle.Oracle) []oracle.Oracle {
	return slices.DeleteFunc(slices.Clone(all), func(o oracle.Oracle) bool { return o.Info().Role == oracle.Decoder })
}

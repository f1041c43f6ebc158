//go:build extra

package main

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

// TestExtraScripts runs the scripts of testdata/extra, which find the newest tools under $NEWEST.
func TestExtraScripts(t *testing.T) {
	runScripts(t, "testdata/extra", "NEWEST="+testenv.Newest(t, ""))
}

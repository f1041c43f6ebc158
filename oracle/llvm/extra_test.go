//go:build extra

package llvm

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestExtraNewestLLVM(t *testing.T) { testReleases(t, testenv.Newest(t, "lib")+"/libLLVM.so.*") }

//go:build extra

package rules

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestExtraCPUsOfTheNewestTools(t *testing.T) {
	testenv.UseNewest(t)
	TestTheToolsNamesAreKnown(t)
	TestCPUsAgreeWithGNUAs(t)
}

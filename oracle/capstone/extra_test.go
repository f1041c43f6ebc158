//go:build extra

package capstone

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestExtraCapstone5(t *testing.T) {
	if d := testLibrary(t, testenv.Newest(t, "lib/libcapstone.so.5"), "-I"+testenv.Newest(t, "include")); d.major != 5 {
		t.Errorf("it is version %s", d.version)
	}
}

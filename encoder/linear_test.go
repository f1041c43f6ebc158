package encoder

import (
	"bytes"
	"testing"
)

// A search that began again at every byte would take hours here.
func TestFindMarksReadsLongCodeOnce(t *testing.T) {
	for _, code := range [][]byte{make([]byte, 8<<20), bytes.Repeat([]byte(plainStart), 1<<18), bytes.Repeat([]byte(msvcEnd), 1<<18)} {
		if got, want := len(FindMarks(code)), bytes.Count(code, []byte(sscNop))+bytes.Count(code, []byte(storeGS)); got != want {
			t.Errorf("%d marks, not %d", got, want)
		}
	}
}

package proc

import (
	"strings"
	"testing"
)

// Each group is one fault in several runs, and no two groups are the same fault.
var sameFaults = [][]string{
	{"signal 11 (segmentation fault)", "signal 11 (segmentation fault)\nSegmentation fault (core dumped)", "signal 11 (segmentation fault) after its reply"},
	{"signal 6 (aborted)"},
	{"exit status 1"},
	{"exit status 2"},
	{"signal 6 (aborted)\nAssertion failed at /home/a/sljitLir.c:1204", "signal 6 (aborted)\nAssertion failed at ../b/sljitLir.c:99\nAborted"},
	{"signal 6 (aborted)\nAssertion failed at sljitNativeX86_64.c:1204"},
	{"signal 6 (aborted)\njit: a.c:12: pad: Assertion `n < 10' failed.", "signal 6 (aborted)\nlog: nop 64 3\njit2: src/a.c:14: pad: Assertion `n < 10' failed."},
	{"signal 6 (aborted)\njit: a.c:12: pad: Assertion `n > 10' failed."},
	{
		"exit status 1\n==12==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x6020\nSUMMARY: AddressSanitizer: heap-buffer-overflow a.c:3:9 in pad\nShadow bytes: fa fa",
		"exit status 1\nSUMMARY: AddressSanitizer: heap-buffer-overflow a.c:7:1 in pad\n==977==ABORTING",
	},
	{"exit status 1\nSUMMARY: AddressSanitizer: heap-buffer-overflow a.c:3:9 in align"},
	{"exit status 2\npanic: runtime error: index out of range [12] with length 9\n\ngoroutine 1 [running]:", "exit status 2\npanic: runtime error: index out of range [-1] with length 0"},
	{"exit status 101\nthread 'main' panicked at src/a.rs:3:5:\nno such label\nnote: run with"},
	{"exit status 101\nthread 'main' panicked at src/a.rs:9:5:\ntoo far\nnote: run with"},
	{"exit status 1\nTraceback (most recent call last):\n  File \"a.py\", line 3, in pad\n    assert n < 9\n           ^^^^^\nAssertionError"},
	{"exit status 1\nTraceback (most recent call last):\n  File \"a.py\", line 8, in pad\n    assert table\nAssertionError"},
	{"exit status 1\nTraceback (most recent call last):\n    on_error(n)\nKeyError: 12", "exit status 1\nTraceback (most recent call last):\n    f(n)\nKeyError: 7"},
	{"cannot encode jne:3 at 0x7ffe", "cannot encode jg:12 at 0xab"},
	{"cannot decode 0f ff", "cannot decode c4e17d"},
	{"label is too far"},
}

func TestACauseIsAsFineAsAFault(t *testing.T) {
	groupOf := map[[2]string]int{}
	for group, runs := range sameFaults {
		how, said := Cause(runs[0])
		if other, taken := groupOf[[2]string{how, said}]; taken {
			t.Errorf("%q has the cause of %q", runs[0], sameFaults[other][0])
		}
		groupOf[[2]string{how, said}] = group
		for _, words := range runs[1:] {
			if otherHow, otherSaid := Cause(words); otherHow != how || otherSaid != said {
				t.Errorf("%q gives %q %q, and not %q %q", words, otherHow, otherSaid, how, said)
			}
		}
	}
}

func TestLastWordsKeepTheMessageBeforeALongTrace(t *testing.T) {
	var tail Tail
	_, _ = tail.Write([]byte(strings.Repeat("noise\n", 50_000) + "panic: no table\n" + strings.Repeat("\tmain.go:12\n", 500)))
	if words := tail.LastWords(); !strings.HasPrefix(words, "panic: no table\n") || strings.Count(words, "\n") > shownLines+1 {
		t.Errorf("%q", words)
	}
}

func FuzzCause(f *testing.F) {
	for _, runs := range sameFaults {
		f.Add(runs[0])
	}
	f.Fuzz(func(t *testing.T, words string) {
		if _, said := Cause(words); strings.ContainsAny(said, "0123456789\n") {
			t.Errorf("%q gives %q", words, said)
		}
	})
}

package assembler

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

func open(t *testing.T, name string, options Options) []subject.Subject {
	t.Helper()
	subjects, err := Open(name, options)
	if _, missing := errors.AsType[*MissingError](err); missing {
		testenv.Missing(t, err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return subjects
}

// twistedGas is GNU as behind a script, in which $in is the source file.
func twistedGas(t *testing.T, script string, timeout time.Duration) subject.Subject {
	t.Helper()
	return twisted(t, "gas", "in=$2\n"+script, timeout)
}

// twisted is an assembler behind a script.
func twisted(t *testing.T, name, script string, timeout time.Duration) subject.Subject {
	t.Helper()
	path := filepath.Join(t.TempDir(), "twisted tool")
	text := "#!/bin/sh\n" + script + "\nexec " + testenv.Tool(t, open(t, name, Options{})[0].(*assembler).program) + " \"$@\"\n"
	// A child that a parallel test started meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	err := os.WriteFile(path, []byte(text), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	return open(t, name, Options{Tool: path, Timeout: timeout})[0]
}

func nop(mode oracle.Mode, n int) layout.Request {
	return layout.Request{Op: layout.Nop, Mode: mode, Length: n}
}

func ask(t *testing.T, s subject.Subject, requests ...layout.Request) []layout.Reply {
	t.Helper()
	replies, err := s.Ask(t.Context(), requests)
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

func TestOneOddCaseLosesNoOther(t *testing.T) {
	t.Parallel()
	var requests []layout.Request
	for n := range 16 { // request 2n has n bytes, and so has request 2n+1
		requests = append(requests, nop(64, n), layout.Request{Op: layout.Align, Mode: 64, Boundary: 16, Pos: uint64(32 - n)})
	}
	const odd, onSeven = 14, `grep -qs '^.nops 7$' "$in" && `
	for script, want := range map[string]layout.Reply{
		`sed -i 's/^.nops 7$/.error "no"/' "$in"`:                    {Status: layout.Error, Text: "Error: no"},
		onSeven + `kill -SEGV $$`:                                    {Status: layout.Crash, Text: "signal 11"},
		onSeven + `exec sleep 60`:                                    {Status: layout.Hang, Text: "no result in 2s"},
		`sed -i 's/^.nops 7$//' "$in"`:                               {},
		`sed -i 's/^.nops 7$/.byte 0xfc,0xf4,0xcc,0xfc,0xf4/' "$in"`: {Code: []byte{0xfc, 0xf4, 0xcc, 0xfc, 0xf4}},
		`sed -i '/^.nops 7$/{n;d}' "$in"`:                            {Status: layout.Error, Text: "lacks the data around"},
	} {
		for i, got := range ask(t, twistedGas(t, script, 2*time.Second), requests...) {
			if i != odd && (got.Status != layout.Bytes || len(got.Code) != i/2) {
				t.Errorf("%s: request %d got %+v", script, i, got)
			}
			if i == odd && (got.Status != want.Status || !bytes.Equal(got.Code, want.Code) ||
				!strings.Contains(got.Text, want.Text) || strings.Contains(got.Text, os.TempDir())) {
				t.Errorf("%s: got %+v, want %+v", script, got, want)
			}
		}
	}
}

func TestPositionIsVerified(t *testing.T) {
	s := twistedGas(t, `sed -i 's/^.fill /.fill 1+/' "$in"`, 0)
	if got := ask(t, s, layout.Request{Op: layout.Align, Mode: 64, Boundary: 16, Pos: 5})[0]; !strings.Contains(got.Text, "does not start where") {
		t.Errorf("got %+v", got)
	}
}

func TestWhatTheToolCannotDoIsSkipped(t *testing.T) {
	bundled := nop(64, 3)
	bundled.Context = layout.Bundled
	for name, test := range map[string]struct {
		subject subject.Subject
		skipped layout.Request
	}{
		"a mode that the CPU lacks":  {open(t, "gas", Options{Flags: "-march=i586"})[0], nop(64, 3)},
		"a mode that flags override": {open(t, "gas", Options{Flags: "--32"})[0], nop(64, 3)},
		"an unknown directive":       {twistedGas(t, `sed -i s/bundle_align_mode/unknown/ "$in"`, 0), bundled},
	} {
		if got := ask(t, test.subject, test.skipped, nop(32, 3)); got[0].Status != layout.Skip || len(got[1].Code) != 3 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAFailingToolIsNotSkipping(t *testing.T) {
	const onNops = `grep -qs '^.nops' "$in" && `
	for script, want := range map[string]layout.Status{
		onNops + `{ echo 'panic: why: unknown directive' >&2; exit 2; }`: layout.Error,
		onNops + `{ echo 'Internal error: why' >&2; exit 1; }`:           layout.Error,
		onNops + `{ echo why >&2; exit 1; }`:                             layout.Error,
		onNops + `{ echo why >&2; kill -ABRT $$; }`:                      layout.Crash,
	} {
		for _, got := range ask(t, twistedGas(t, script, 0), nop(64, 1), nop(64, 2)) {
			if got.Status != want || !strings.Contains(got.Text, "why") {
				t.Errorf("%s: got %+v", script, got)
			}
		}
	}
	inOneMode := twistedGas(t, `[ $1 = --64 ] && { echo 'panic: no 64-bit table' >&2; exit 2; }`, 0)
	if _, err := inOneMode.Ask(t.Context(), []layout.Request{nop(32, 1), nop(64, 1)}); err == nil || !strings.Contains(err.Error(), "panic") {
		t.Errorf("got %v", err)
	}
}

func TestSourceStatesItsSyntax(t *testing.T) {
	lea := parse(t, "64 0 addr:0 label:0")
	for name, flags := range map[string]string{"gas": "-msyntax=intel -mnaked-reg -mmnemonic=intel", "llvm-mc": "-x86-asm-syntax=intel"} {
		if got := ask(t, open(t, name, Options{Flags: flags})[0], nop(32, 3), lea); len(got[0].Code) != 3 || len(got[1].Code) != 7 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestUnusableToolIsAnError(t *testing.T) {
	for want, s := range map[string]subject.Subject{
		"invalid -mtune":             open(t, "gas", Options{Flags: "-mtune='no such'"})[0],
		"not a recognized processor": open(t, "llvm-mc/-mcpu=none", Options{})[0],
		"wrote no output file":       open(t, "gas", Options{Tool: "true"})[0],
		"does not hold the bytes":    twistedGas(t, `exec cp "$in" "$4"`, 0),
	} {
		if _, err := s.Ask(t.Context(), []layout.Request{nop(64, 1)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOpen(t *testing.T) {
	_, err := Open("nasm", Options{Tool: "./absent"})
	if missing, ok := errors.AsType[*MissingError](err); !ok || missing.Missing.Install != "apt-get install nasm" {
		t.Errorf("got %v", err)
	}
	open(t, "nasm", Options{})
	for name, options := range map[string]Options{"masm": {}, "nasm/p7": {}, "nasm/": {}, "nasm": {Flags: "'"}} {
		if _, err := Open(name, options); err == nil {
			t.Errorf("%s with %+v opens", name, options)
		}
	}
	for _, want := range []string{"gas/-mtune=i686", "gas/-march=k8", "gas/" + gasJCC, "llvm-mc/" + llvmPrefixes, "nasm/-O0", "llvm-mc/-mcpu=znver1", "nasm/smartalign-p6", "yasm/amdnop", "go/GO386=softfloat"} {
		base, _, _ := strings.Cut(want, "/")
		all := open(t, base, Options{Matrix: true})
		if all[0].Name() != base || !slices.ContainsFunc(all, func(s subject.Subject) bool { return s.Name() == want }) {
			t.Errorf("the matrix of %s lacks it or %s", base, want)
		}
		if one := open(t, want, Options{}); len(one) != 1 || one[0].Name() != want {
			t.Errorf("%s opens as %v", want, one)
		}
	}
}

func TestMatrixLeavesOutModesThatACPULacks(t *testing.T) {
	all := open(t, "gas", Options{Matrix: true})
	i586 := all[slices.IndexFunc(all, func(s subject.Subject) bool { return s.Name() == "gas/-march=i586" })]
	if subject.Takes(i586, nop(64, 1)) || !subject.Takes(i586, nop(32, 1)) {
		t.Error("want 32-bit mode only")
	}
}

func TestEveryDriverDemonstrates(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := open(t, name, Options{})[0]
			if s.(subject.Versioned).Version() == "" {
				t.Error("no version")
			}
			request := layout.Request{Op: layout.Align, Mode: 64, Boundary: 16, Pos: 37}
			code := ask(t, s, request)[0].Code
			demo, err := s.(subject.Demonstrator).Demonstrate(t.Context(), request, layout.Reply{Code: code})
			if len(code) != 11 || err != nil || strings.Count(demo.Source, "\n") > 8 || !strings.Contains(demo.Command, demo.File) {
				t.Errorf("%x: got %+v, %v", code, demo, err)
			}
			if _, err := s.(subject.Demonstrator).Demonstrate(t.Context(), request, layout.Reply{Code: code[1:]}); err == nil {
				t.Error("it confirms bytes that the tool does not give")
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("ELF\x00\x00\x00\x00\xa7\x7a\xd1\x5e\x40\x01\x00\x00\x00\xa7\x7a\xd1\x5e\xfc\x90\xf4\x02\x00\x00\x00\xa7\x7a\xd1\x5e"))
	f.Fuzz(func(t *testing.T, output []byte) {
		replies, fail := read(output, 32, (&tool{driver: &gas}).in(variant{}).newEntries(nop(32, 1)))
		if fail == nil && replies[0].Status == layout.Bytes && !bytes.Contains(output, slices.Concat([]byte(cldByte), replies[0].Code, []byte(hltByte))) {
			t.Errorf("%x is not in the output", replies[0].Code)
		}
	})
}

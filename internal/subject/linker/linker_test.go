package linker_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/link"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/linker"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

var modes = []oracle.Mode{oracle.Mode32, oracle.Mode64}

func open(t *testing.T, name string, options assembler.Options) subject.Subject {
	t.Helper()
	subjects, err := linker.Open(name, options)
	if _, missing := errors.AsType[*assembler.MissingError](err); missing {
		testenv.Missing(t, err)
	} else if err != nil {
		t.Fatal(err)
	}
	return subjects[0]
}

func parse(t *testing.T, text string) layout.Request {
	t.Helper()
	r, err := layout.ParseRequest("layout " + text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// judge returns the reply to each request, and the rule that it breaks, if any.
func judge(t *testing.T, s subject.Subject, requests ...layout.Request) ([]layout.Reply, []*rules.Violation) {
	t.Helper()
	replies, err := s.Ask(t.Context(), requests)
	if err != nil {
		t.Fatal(err)
	}
	j := rules.Judge{Options: rules.Options{OwnPadding: true}}
	violations := make([]*rules.Violation, len(requests))
	for i, r := range requests {
		violations[i] = j.Reply(r, replies[i])
	}
	return replies, violations
}

func expect(t *testing.T, s subject.Subject, r layout.Request, want *rules.Rule) layout.Reply {
	t.Helper()
	replies, violations := judge(t, s, r)
	switch v := violations[0]; {
	case v == nil && (want != nil || replies[0].Status != layout.Bytes):
		t.Errorf("%s: %s gets %s, and breaks no rule", s.Name(), r, layout.AppendReply(nil, replies[0]))
	case v != nil && v.Rule != want:
		t.Errorf("%s: %s breaks %s: %s", s.Name(), r, v.Rule.Name, v.Message)
	}
	return replies[0]
}

func TestTheDefaultCheckTellsFaultyLinkersFromRightOnes(t *testing.T) {
	testenv.Tool(t, "ld")
	asked := map[layout.Key]bool{}
	for _, mode := range modes {
		for _, r := range gen.Links(mode, gen.Full) {
			asked[r.Key()] = true
			if err := layout.CheckItems(r.Mode, r.Pos, r.Items); err != nil {
				t.Fatal(r, err)
			}
		}
	}
	for _, w := range wrappers {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			r := parse(t, w.request)
			if !asked[r.Key()] {
				t.Errorf("the default check does not ask %s", r)
			}
			reply := expect(t, open(t, "ld", assembler.Options{Tool: w.install(t)}), r, w.breaks)
			if w.breaks == nil && w.from != "" && slices.Equal(reply.Code, expect(t, open(t, "ld", assembler.Options{}), r, nil).Code) {
				t.Error("the wrapper changes nothing")
			}
		})
	}
}

// everyForm asks each form that compilers emit, in each product, on its first registers.
func everyForm(mode oracle.Mode) (requests []layout.Request) {
	for _, form := range link.Forms(mode) {
		s := link.Sequence{Form: form, Symbol: link.Hidden, Addend: form.Addends()[0]}
		for i, registers := range form.Registers {
			s.On[i] = registers[0]
		}
		for product, name := range link.ProductNames {
			if s.Compiled() && s.CanBeIn(link.Product(product)) {
				items := []layout.Item{{Kind: layout.LinkItem, Code: name}, layout.SequenceItem(s), {Kind: layout.OpItem, Code: "\xc3"}}
				requests = append(requests, layout.NewLayout(mode, 0, items))
			}
		}
	}
	return requests
}

func TestGNULdLinksWhatCompilersEmitFromEitherAssembler(t *testing.T) {
	// In 32-bit code, llvm-mc 14 gives a call through the GOT a relocation that ld 2.40 does not take in a TLS sequence.
	for maker, requests := range map[string][]layout.Request{"gas": slices.Concat(everyForm(oracle.Mode32), everyForm(oracle.Mode64)), "llvm-mc": everyForm(oracle.Mode64)} {
		replies, violations := judge(t, open(t, "ld", assembler.Options{Maker: maker}), requests...)
		for i, r := range requests {
			if violations[i] != nil || replies[i].Status != layout.Bytes {
				t.Errorf("%s: %s gets %s: %+v", maker, r, layout.AppendReply(nil, replies[i]), violations[i])
			}
		}
	}
}

func TestEachLinkerIsRead(t *testing.T) {
	for _, name := range linker.Names() {
		s := open(t, name, assembler.Options{})
		for _, text := range []string{
			"64 0 link:pie label:0 got:call:imported tls:gd:imported section:2 align:64 got:mov:r9:ifunc jne:0 section:0 tls:ld:local op:c3",
			"32 0 link:shared got:jmp:ecx:global tls:gd:global tls:ld:hidden op:c3",
		} {
			expect(t, s, parse(t, text), nil)
		}
	}
}

func TestEachShapeOfPLTIsFollowed(t *testing.T) {
	for _, name := range []string{"ld/-z ibtplt", "lld/-z retpolineplt", "lld/-z force-ibt"} {
		for _, mode := range []string{"32", "64"} {
			expect(t, open(t, name, assembler.Options{}), parse(t, mode+" 0 link:shared tls:gd:global op:c3"), nil)
		}
	}
}

func TestAStaticProgramFindsTheRelocationOfAnIFUNC(t *testing.T) {
	for _, name := range linker.Names() {
		expect(t, open(t, name, assembler.Options{}), parse(t, "64 0 got:call:ifunc"), nil)
	}
}

func TestAFaultInTheGOTHasOneCauseForAllFormsOfAModel(t *testing.T) {
	i := slices.IndexFunc(wrappers, func(w wrapper) bool { return w.name == "no-plt-relocations" }) // GNU ld puts those of descriptors there
	_, violations := judge(t, open(t, "ld", assembler.Options{Tool: wrappers[i].install(t)}),
		parse(t, "64 0 link:shared tls:desc:local"), parse(t, "64 0 link:shared tls:desc-mov:rcx:local"))
	if a, b := violations[0], violations[1]; a == nil || b == nil || a.Cause != b.Cause {
		t.Errorf("%+v and %+v", a, b)
	}
}

func TestAProtectedSymbolThatCanBeReplacedIsANote(t *testing.T) {
	i := slices.IndexFunc(wrappers, func(w wrapper) bool { return w.name == "unprotects" })
	r := parse(t, wrappers[i].request)
	for tool, want := range map[string]int{"ld": 0, wrappers[i].install(t): 1} {
		var j rules.Judge
		v := j.Reply(r, expect(t, open(t, "ld", assembler.Options{Tool: tool}), r, nil))
		if v != nil || len(j.Notes) != want || want == 1 && j.Notes[0].Rule != rules.ProtectedSymbol {
			t.Errorf("%s: %+v, with the notes %+v", tool, v, j.Notes)
		}
	}
}

func TestAnAssemblerThatPadsInsideASequenceIsNamed(t *testing.T) {
	r := parse(t, "64 0 label:0 nop:8 tls:gd-large:rbx:local jne:0")
	for _, maker := range assembler.MakerNames {
		_, violations := judge(t, open(t, "ld/aligned-branches", assembler.Options{Maker: maker}), r)
		if v := violations[0]; v == nil || v.Rule != rules.UnbrokenSequence || !strings.HasPrefix(v.Message, maker) {
			t.Errorf("%s: %+v", maker, v)
		}
		expect(t, open(t, "ld", assembler.Options{Maker: maker}), r, nil)
	}
}

func TestRefusalsAreAnsweredWithoutHidingTheOtherLayouts(t *testing.T) {
	requests := []layout.Request{parse(t, "32 0 got:call:ebx:local"), parse(t, "32 0 tls:ie-sub:eax:ebx:local op:c3"), parse(t, "32 0 got:jmp:ebx:local")}
	replies, violations := judge(t, open(t, "lld", assembler.Options{}), requests...)
	for i, want := range []layout.Status{layout.Bytes, layout.Error, layout.Bytes} {
		if replies[i].Status != want || violations[i] != nil {
			t.Errorf("%s gets %s: %+v", requests[i], layout.AppendReply(nil, replies[i]), violations[i])
		}
	}
}

func TestADemonstrationRunsInAShellAndShowsTheBytes(t *testing.T) {
	s, r := open(t, "ld", assembler.Options{}), parse(t, "64 0 link:pie tls:ie-add:r9:imported op:c3")
	reply := expect(t, s, r, nil)
	demo, err := s.(subject.Demonstrator).Demonstrate(t.Context(), r, reply)
	dir := t.TempDir()
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, demo.File), []byte(demo.Source), 0o600)); err != nil {
		t.Fatal(err)
	}
	shell := exec.Command("sh", "-c", demo.Command)
	shell.Dir = dir
	output, err := shell.CombinedOutput()
	if !strings.Contains(string(output), "R_X86_64_TPOFF64") {
		t.Errorf("%s does not show the dynamic relocation", demo.Command)
	}
	if shown := strings.ReplaceAll(string(output), " ", ""); err != nil || !strings.Contains(shown, string(layout.AppendReply(nil, layout.Reply{Code: reply.Code[:7]}))) {
		t.Errorf("%s: %v\n%s", demo.Command, err, output)
	}
}

func TestALinkerThatCannotBeJudgedIsAnError(t *testing.T) {
	for flags, want := range map[string]string{"-s": "no symbol table", "-r": "no program or library", "--no-such-flag": "--no-such-flag"} {
		_, err := open(t, "ld", assembler.Options{Flags: flags}).Ask(t.Context(), []layout.Request{parse(t, "64 0 got:call:local")})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", flags, err)
		}
	}
}

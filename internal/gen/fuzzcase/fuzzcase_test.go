package fuzzcase

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestARequestSurvivesItsFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 5000 {
		r := gen.RandomRequest(random, modes[i%3])
		r.Context = layout.Plain
		style := pick(Styles(r.Mode), uint8(i/3))
		name, args := Seed(r, style)
		for want, args := range map[string][]any{name: args, RequestTarget: RequestSeed(r)} {
			target, c, err := Read("crasher", Marshal(args))
			if err != nil || target != want || !c.Requests[0].Equal(r) && !c.Requests[len(c.Requests)-1].Equal(r) || c.Style != "" && c.Style != style {
				t.Fatalf("%+v for %s comes back as %+v for %s: %v", r, want, c, target, err)
			}
		}
	}
}

func TestTheFolderNamesTheTarget(t *testing.T) {
	isNop, request := Marshal(IsNopSeed(64, []byte{0x90})), Marshal(RequestSeed(layout.Request{Mode: 64}))
	for _, c := range []struct {
		path string
		data []byte
		want string
	}{
		{"fuzz/testdata/fuzz/FuzzIsNop/1", isNop, IsNopTarget},
		{"moved/1", isNop, IsNopTarget},
		{"FuzzDecoders/1", isNop, ""},
		{"parser/testdata/fuzz/FuzzParse/1", isNop, ""}, // the same types by chance
		{"testdata/fuzz/FuzzPadding/1", request, RequestTarget},
		{"testdata/fuzz/FuzzNop/1", request, RequestTarget},
		{"FuzzArguments/1", Marshal(ArgumentsSeed(64, "v8", 1, 1)), ""},
	} {
		if got, _, err := Read(c.path, c.data); got != c.want || errors.Is(err, ErrForeign) != (c.want == "") {
			t.Errorf("%s is for %q, not %q: %v", c.path, got, c.want, err)
		}
	}
}

// The requests are those that these files have always had.
func TestAStoredCrasherKeepsItsMeaning(t *testing.T) {
	for want, args := range map[string][]any{
		"nop 32 777":                        {uint8(4), uint8(9), uint32(777)},
		"align 64 32 3":                     {uint8(0), uint8(0), false, uint8(200), []byte{3}},
		"bundle 64 32 30 32":                {uint8(0), uint8(0), uint8(0), uint8(100), uint8(0), []byte{30}},
		"bundle-end 32 64 7 36":             {uint8(1), uint8(0), uint8(1), uint8(5), uint8(100), []byte("\x07\x00\x00\x00\x00\x00\x00\x00000")},
		"nop 64 5":                          {uint8(0), uint8(layout.Layout), uint32(5), uint8(0), []byte("layout")},
		"layout 32 7 jmp:1 op:b001 label:1": {[]byte("\x07\x00\x00\x00\x00\x00\x00\x00\x03\x01\x00\x02\xb0\x01\x90"), uint8(1), uint8(0)},
		"bundle 64 16 1 4":                  {uint8(0), uint8(layout.Bundle), uint32(20), uint8(14), []byte{1}},
	} {
		if _, c, err := Read("crasher", Marshal(args)); err != nil || string(layout.AppendRequest(nil, c.Requests[0])) != want {
			t.Errorf("%v is %+v, not %s: %v", args, c, want, err)
		}
	}
}

func TestProgramsHoldEveryOperation(t *testing.T) {
	random, ops := rand.NewChaCha8([32]byte{}), map[layout.Op]bool{}
	for i := range 30 {
		data := make([]byte, 200)
		_, _ = random.Read(data)
		target, c, err := Read("crasher", Marshal(ProgramSeed(modes[i%3], "", data)))
		if err != nil || target != ProgramTarget || len(c.Encodings) < len(c.Requests) {
			t.Fatal(target, c, err)
		}
		for _, r := range c.Requests {
			if ops[r.Op] = true; !gen.Fit(r).Equal(r) {
				t.Errorf("%+v is not valid", r)
			}
		}
	}
	if len(ops) != len(stepOps) {
		t.Error(ops)
	}
}

const sample = "go test fuzz v1\nbyte('\\x01')\nbyte('Z')\nuint32(37)\n"

func TestRead(t *testing.T) {
	for _, text := range []string{sample, bom + "\n" + strings.ReplaceAll(sample, "\n", "\r\n\r\n")} {
		_, c, err := Read("crasher", []byte(text))
		if err != nil || !IsFile([]byte(text)) || !c.Requests[0].Equal(layout.Request{Mode: 32, Length: 37}) {
			t.Errorf("%q: %+v, %v", text, c, err)
		}
	}
	for text, want := range map[string]string{
		"go test fuzz v2\nbyte(1)": "one version", header: "no arguments",
		header + "\nbyte(256)": "line 2", header + "\nbyte('ab')": "line 2", header + "\n[]byte(\"": "TYPE(VALUE)",
	} {
		if _, _, err := Read("crasher", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, value := range []string{`string("x")`, `[]byte("x")`} {
		if _, _, err := Read("crasher", []byte(header+"\n"+value)); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(sample + "bool(true)\n[]byte(\"\\xff\")"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if args, err := Unmarshal(data); err == nil {
			_, _, _ = Read("crasher", data)
			if again, err := Unmarshal(Marshal(args)); err != nil || !reflect.DeepEqual(again, args) {
				t.Fatalf("%v comes back as %v: %v", args, again, err)
			}
		}
	})
}

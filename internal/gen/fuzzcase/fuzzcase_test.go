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
			target, c, err := Read(Marshal(args))
			if err != nil || target != want || c.Requests[0] != r && c.Requests[len(c.Requests)-1] != r || c.Style != "" && c.Style != style {
				t.Fatalf("%+v for %s comes back as %+v for %s: %v", r, want, c, target, err)
			}
		}
	}
}

func TestNoTwoLayoutsShareTheirTypes(t *testing.T) {
	seen := map[reflect.Type]bool{}
	for name, layout := range layouts {
		if seen[reflect.TypeOf(layout)] {
			t.Error(name)
		}
		seen[reflect.TypeOf(layout)] = true
	}
}

func TestProgramsHoldEveryOperation(t *testing.T) {
	random, ops := rand.NewChaCha8([32]byte{}), map[layout.Op]bool{}
	for i := range 30 {
		data := make([]byte, 200)
		_, _ = random.Read(data)
		target, c, err := Read(Marshal(ProgramSeed(modes[i%3], "", data)))
		if err != nil || target != ProgramTarget || len(c.Encodings) < len(c.Requests) {
			t.Fatal(target, c, err)
		}
		for _, r := range c.Requests {
			if ops[r.Op] = true; gen.Fit(r) != r {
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
		_, c, err := Read([]byte(text))
		if err != nil || !IsFile([]byte(text)) || c.Requests[0] != (layout.Request{Mode: 32, Length: 37}) {
			t.Errorf("%q: %+v, %v", text, c, err)
		}
	}
	for text, want := range map[string]string{
		"go test fuzz v2\nbyte(1)": "one version", header: "no arguments",
		header + "\nbyte(256)": "line 2", header + "\nbyte('ab')": "line 2", header + "\n[]byte(\"": "TYPE(VALUE)",
	} {
		if _, _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, value := range []string{`string("x")`, `[]byte("x")`} {
		if _, _, err := Read([]byte(header + "\n" + value)); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add([]byte(sample + "bool(true)\n[]byte(\"\\xff\")"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if args, err := Unmarshal(data); err == nil {
			Decode(args)
			if again, err := Unmarshal(Marshal(args)); err != nil || !reflect.DeepEqual(again, args) {
				t.Fatalf("%v comes back as %v: %v", args, again, err)
			}
		}
	})
}

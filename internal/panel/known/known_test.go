package known

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
)

func sample(t testing.TB) string {
	data, err := os.ReadFile("testdata/schema-1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEachConditionOfTheFrozenSampleNarrows(t *testing.T) {
	list, err := Read(strings.NewReader("\ufeff" + strings.ReplaceAll(sample(t), "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	capstone := list.For(oracle.Info{Name: "capstone", Version: "5.0.9"})
	for text, want := range map[string]bool{
		"f30f1ec0": true, "2ef3410f1af9": true,
		"f30f19c0": false, "f30f1e00": false, "f30f1ec8": false, "f30f1efa": false, "0f1ec0": false, "f3480f1ec0": false, "f0f30f1ec0": false,
	} {
		code, _ := hex.DecodeString(text)
		if got := capstone.Find(oracle.Refuses, shapeOf(code, 64)) != nil; got != want {
			t.Errorf("%s: matched %v", text, got)
		}
	}
	witness := list.Divergences[0].WitnessBytes()
	if capstone.Find(oracle.Accepts, shapeOf(witness, 64)) != nil || capstone.Find(oracle.Refuses, shapeOf(witness, 32)) != nil {
		t.Error("another departure or mode matched")
	}
	for _, other := range []oracle.Info{{Name: "capstone", Version: "6.0"}, {Name: "capstone", Version: "3.0.5"}, {Name: "zydis", Version: "4.0"}} {
		if list.For(other) != nil || list.Covers(other) {
			t.Errorf("%v is excused", other)
		}
	}
}

func TestBadListsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"schema": 1`, `"schema": 2`, "upgrade"},
		{`"schema": 1,`, ``, "not a list"},
		{`"without"`, `"withuot"`, "withuot"},
		{`"rex.w"`, `"rex.q"`, "rex.q"},
		{`"refuses"`, `"dislikes"`, "dislikes"},
		{`0f1a-0f1e`, `0f1a-1e`, "range"},
		{`f30f1ec0`, `90`, "no pattern matches"},
		{`"schema": 1,`, `"schema": 1,,`, "line 2: "},
		{`"schema": 1,`, `"schema": 1} {`, "text follows"},
	} {
		if _, err := Read(strings.NewReader(strings.Replace(sample(t), c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestNoBuiltInDivergenceHidesAnother(t *testing.T) {
	for _, d := range BuiltIn().Divergences {
		oldest, _, _ := strings.Cut(string(d.Versions), "..")
		found := BuiltIn().For(oracle.Info{Name: d.Oracle, Version: oldest}).Find(d.Departures[0], shapeOf(d.WitnessBytes(), d.Mode))
		if found == nil || found.ID != d.ID {
			t.Errorf("the witness of %s is taken by %+v", d.ID, found)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, text string) {
		list, err := Read(strings.NewReader(text))
		for i := 0; err == nil && i < len(list.Divergences); i++ {
			if d := &list.Divergences[i]; (Divergences{d}).Find(d.Departures[0], shapeOf(d.WitnessBytes(), d.Mode)) != d {
				t.Errorf("%s does not cover its own witness", d.ID)
			}
		}
	})
}

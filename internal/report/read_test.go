package report

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const small = "{\n\"schema\": 1,\n\"cases\": 3,\n\"findings\": [{\"id\": \"größe\"}]\n}\n"

func TestReadTakesAnyEncoding(t *testing.T) {
	want := &Report{Schema: 1, Cases: 3, Findings: []Finding{{ID: "größe"}}}
	texts := []string{small, "\ufeff" + small, "\r\n" + strings.ReplaceAll(small, "\n", "\r\n\r\n")}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(small)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		if got, err := Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

var refusals = map[string]string{
	"":                                    "not a JSON report",
	"OK: no findings":                     "--format json",
	`{"name": "a package"}`:               "not a diffrun report",
	`{"schema": 1, "vectors": []}`:        "not a diffrun report",
	`{"findings": 7, "schema": 2}`:        "schema 2, newer",
	small[:30]:                            "line 4: unexpected end",
	small + small:                         "line 6: invalid character",
	strings.Replace(small, "3", `"3"`, 1): `line 3: "cases" cannot be a JSON string`,

	`{"findings": [{"answers": [{"class": "new"}]}], "schema": 2}`:    "schema 2, newer",
	`{"schema": 1, "findings": [{}]}`:                                 `finding 1 has no "id"`,
	`{"schema": 1, "findings": [], "shard": {}}`:                      "no shard 0/0",
	`{"schema": 1, "findings": [], "maps": [{"rows": [{}]}]}`:         "256 counts",
	`{"schema": 1, "findings": [], "cases": -1, "oracles": [{}, {}]}`: `"cases" is -1`,
}

func TestReadRefuses(t *testing.T) {
	for text, want := range refusals {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestReadFileRefusesAHugeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.json")
	if err := os.WriteFile(path, []byte(small), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, MaxSize+1); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(path); err == nil || err.Error() != path+": a report may have at most 256 MiB" {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(small)
	f.Add(`{"schema":1,"findings":[],"shard":{"index":0,"count":1},"marks":[{}],"subjects":[{"paddings":1}]}`)
	for text := range refusals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		if merged, err := Merge([]*Report{r}); err == nil {
			r = merged
		}
		r.ApplyBaseline(r)
		r.Normalize()
		back, err := Read(strings.NewReader(asJSON(t, r)))
		if err != nil || asJSON(t, back) != asJSON(t, r) || back.Failing() > 0 {
			t.Fatalf("%s came back as %+v, %v", asJSON(t, r), back, err)
		}
	})
}

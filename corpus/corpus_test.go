package corpus_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
)

// frozen is a file of the first version. It never changes.
const frozen = "testdata/schema1.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func schemaCheck(t *testing.T) func([]byte) error {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(strings.NewReader(corpus.Schema)))); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	return func(data []byte) error { return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(data)))) }
}

func TestFilesFitTheSchemaAndSurviveRewriting(t *testing.T) {
	fits := schemaCheck(t)
	for _, path := range append(must(filepath.Glob("vectors/*.json")), frozen) {
		data := must(os.ReadFile(path))
		if err := fits(data); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		file := must(corpus.Read(bytes.NewReader(data)))
		if !bytes.Equal(must(file.Marshal()), data) || bytes.Count(data, []byte("\n")) != len(file.Vectors)+2 {
			t.Errorf("%s is not as Marshal writes it, one vector a line", path)
		}
	}
}

func TestTheFrozenSampleOpens(t *testing.T) {
	vectors := must(corpus.Read(bytes.NewReader(must(os.ReadFile(frozen))))).Vectors
	for _, kind := range corpus.Kinds() {
		if kind != corpus.Layout && !slices.ContainsFunc(vectors, func(v corpus.Vector) bool { return v.Kind == kind }) {
			t.Errorf("no vector of kind %s", kind)
		}
	}
	i := slices.IndexFunc(vectors, func(v corpus.Vector) bool { return v.CPU == "i586" })
	if got := vectors[i].Summary(); got != "align 32 8 1: 0f1f8000000000 breaks cpu-support" {
		t.Error(got)
	}
}

func TestBuiltInIsBroadAndGrounded(t *testing.T) {
	type cell struct {
		corpus.Kind
		oracle.Mode
	}
	counts := map[cell]int{}
	for _, v := range corpus.BuiltIn() {
		counts[cell{v.Kind, v.Mode}]++
		// Only what corpus add wrote may rest on nopdiff alone.
		added := strings.HasPrefix(v.Name, "regression/") || strings.HasPrefix(v.Name, "added/")
		if !added && !slices.ContainsFunc(v.Truth, func(s corpus.Source) bool { return s.Kind != corpus.FromNopdiff }) {
			t.Errorf("%s has no outside source", v.Name)
		}
	}
	for _, kind := range []corpus.Kind{corpus.Encoding, corpus.Request, corpus.Style, corpus.Padding} {
		for _, mode := range []oracle.Mode{16, 32, 64} {
			if n := counts[cell{kind, mode}]; n < 20 {
				t.Errorf("%d vectors of kind %s in mode %d", n, kind, mode)
			}
		}
	}
	if n := len(corpus.BuiltIn()); n < 1000 {
		t.Errorf("%d vectors", n)
	}
}

func TestEachKnownDivergenceHasItsVector(t *testing.T) {
	for _, d := range known.BuiltIn().Divergences {
		if !slices.ContainsFunc(corpus.BuiltIn(), func(v corpus.Vector) bool {
			return v.Kind == corpus.Divergence && v.Culprit.KnownAs == d.ID && v.Mode == d.Mode && bytes.Equal(v.Bytes, d.WitnessBytes())
		}) {
			t.Errorf("%s has none: go run ./internal/tools/vectorgen corpus/vectors", d.ID)
		}
	}
}

const (
	truth    = `"why":"w","truth":[{"kind":"cpu","name":"c"}]`
	encoding = `{"name":"a","kind":"encoding","mode":64,"bytes":"0f1f00","length":3,"class":"nop","isnop":"yes",` + truth + `}`
	padding  = `{"name":"b","kind":"padding","mode":64,"request":"nop 64 1","bytes":"cc","length":1,"result":"invalid","rule":"no-effect",` + truth + `}`
	sound    = "{\"schema\":1,\"vectors\":[\n" + encoding + ",\n" + padding + "\n]}\n"
)

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	fits := schemaCheck(t)
	for _, c := range []struct {
		old, new, want string
		schemaToo      bool
	}{
		{`"schema":1`, `"schema":2`, "schema 2, newer than the 1", true},
		{`"schema":1`, `"novel":{},"schema":2`, "schema 2, newer than the 1", true},
		{`"schema":1`, `"schema":"1"`, `line 1: "schema": a JSON string`, true},
		{`"schema":1,`, ``, `lacks "schema"`, true},
		{`"0f1f00"`, `"0f1f0"`, `line 2: vector "a": "bytes" is "0f1f0"`, true},
		{`"class":"nop"`, `"class":"noop"`, `line 2: vector "a": class "noop"`, true},
		{`"class":"nop"`, `"sort":"nop"`, `unknown field "sort"`, true},
		{`"class":"nop",`, ``, `needs a "class"`, true},
		{`"mode":64`, `"mode":"64"`, `line 2: vector "a": "mode" cannot be a JSON string`, true},
		{`"mode":64`, `"mode":8`, `want 16, 32 or 64`, true},
		{`"name":"a"`, `"name":"../a"`, `"name" must be`, true},
		{`"name":"a",`, ``, `line 2: vector 1: "name" must be`, true},
		{`"why":"w",`, ``, `"why" is missing`, true},
		{`"kind":"cpu"`, `"kind":"hunch"`, `in "truth"`, true},
		{`,"rule":"no-effect"`, ``, `line 3: vector "b": "rule" goes with`, true},
		{`"bytes":"cc",`, ``, `the reply to nop is "bytes"`, true},
		{`"nop 64 1"`, `"nop 64"`, `"request": want`, true},
		{`"nop 64 1"`, `"nop 32 1"`, `the request is in mode 32`, false},
		{`"nop 64 1"`, `"layout 64 0 nop:1"`, `kind padding takes no request for layout`, false},
		{`"kind":"padding"`, `"kind":"layout"`, `kind layout takes no request for nop`, false},
		{`"nop 64 1"`, `"layout 64 0 jmp:0"`, `its label is not bound`, false},
		{`"no-effect"`, `"harmless"`, `no rule is called "harmless"`, false},
		{`"name":"b"`, `"name":"a"`, `line 3: vector "a": an earlier vector has this name`, false},
		{"\n]}\n", "", "the file ends too soon", false},
		{"\n]}\n", "\n]}\n{}", "line 5: text follows", false},
		{sound, "", "not a file of vectors", false},
	} {
		text := strings.Replace(sound, c.old, c.new, 1)
		if _, err := corpus.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s -> %s: got %v, want %s", c.old, c.new, err, c.want)
		}
		if c.schemaToo && fits([]byte(text)) == nil {
			t.Errorf("%s -> %s: the schema takes it", c.old, c.new)
		}
	}
}

func TestSpellingDoesNotMatter(t *testing.T) {
	want := must(corpus.Read(strings.NewReader(sound)))
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n\r\n"),
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sound)),
		"upper case":   strings.NewReplacer("0f1f", "0F1F", "nop", "NOP", "encoding", "Encoding", "invalid", "INVALID", "schema", "Schema").Replace(sound),
	} {
		if got, err := corpus.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	file := must(os.Create(filepath.Join(dir, "huge.json")))
	defer file.Close()
	if err := file.Truncate(corpus.MaxSize + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := corpus.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "huge.json: a file of vectors may have at most 64 MiB") {
		t.Error(err)
	}
}

func TestPythonNeedsOnlyTheJSON(t *testing.T) {
	output, _ := exec.Command(testenv.Tool(t, "python3"), "testdata/consumer.py", "vectors").CombinedOutput()
	for _, want := range []string{"wrong on encoding/limit/32/66666666666666666666666666666690", "wrong on encoding/rex-90/64/4890", " vectors tried"} {
		if !strings.Contains(string(output), want) || strings.Contains(string(output), "wrong on style/") {
			t.Fatalf("want %q, and no wrong style, in:\n%s", want, output)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sound))
	f.Add(must(os.ReadFile(frozen)))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := corpus.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		text := must(file.Marshal())
		if again := must(must(corpus.Read(bytes.NewReader(text))).Marshal()); !bytes.Equal(again, text) {
			t.Errorf("%s became %s", text, again)
		}
		for _, v := range file.Vectors {
			v.Summary()
		}
	})
}

func BenchmarkReadBuiltIn(b *testing.B) {
	for b.Loop() {
		must(corpus.ReadDir("vectors"))
	}
}

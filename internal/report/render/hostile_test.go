package render

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/nopdiff/nopdiff/internal/report"
)

const hostile = "\"'></pre></title></script>]]><evil onload=x>&amp; \x1b[31m\x00\x07\x7f\u009b\u202e\u2028\xff\uffff\r" +
	"`*b*` [l](http://e.example) @evil a@e.example \\| {0}\n```\n# evil\n::error::evil"

var tag = regexp.MustCompile(`</?[a-z0-9]+`)

func markdownTags(t *testing.T, text string) []string {
	t.Helper()
	var out strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := parser.Convert([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(tag.FindAllString(out.String(), -1), func(tag string) bool { return strings.HasSuffix(tag, "code") })
}

func TestHostileTextInAnyFieldStaysText(t *testing.T) {
	with := func(field, text string) *report.Report {
		r := withCost(sample())
		r.Errors = []string{"no tool"}
		eachString(reflect.ValueOf(r), "", func(path string, s reflect.Value) {
			if path == field {
				s.SetString(text)
			}
		})
		return r
	}
	var fields []string
	eachString(reflect.ValueOf(with("", "")), "", func(path string, _ reflect.Value) { fields = append(fields, path) })
	if len(fields) < 100 {
		t.Fatalf("found only %d fields", len(fields))
	}
	for _, field := range fields {
		for _, format := range Formats {
			out := written(t, with(field, hostile), format, Options{Verbose: true, Version: hostile})
			fail := func(why string) { t.Fatalf("%s in %s: %s:\n%s", field, format, why, out) }
			if !utf8.ValidString(out) || strings.ContainsAny(out, "\x1b\x00\x07\x7f\u009b\u202e\u2028\uffff\r") {
				fail("a control character got through")
			}
			switch format {
			case "text":
				// A CI runner takes such a line for a command, however it is indented.
				if regexp.MustCompile(`(?m)^\s*::`).MatchString(out) && !strings.HasSuffix(field, ".Source") {
					fail("a line begins with foreign text")
				}
			case "json", "sarif":
				if !json.Valid([]byte(out)) {
					fail("not JSON")
				}
			case "junit":
				if err := xml.Unmarshal([]byte(out), new(junitSuites)); err != nil || strings.Contains(out, "<evil") {
					fail(fmt.Sprint("markup got through: ", err))
				}
			case "html":
				if strings.Contains(out, "<evil") || strings.Contains(out, `"'>`) {
					fail("markup got through")
				}
			case "markdown":
				if !slices.Equal(markdownTags(t, out), markdownTags(t, written(t, with(field, "zz"), format, Options{}))) {
					fail("the structure changed")
				}
			}
		}
	}
}

func TestHostileTextIsShown(t *testing.T) {
	for format, want := range map[string]string{
		"text": `<evil onload=x>&amp; \x1b[31m\x00\a\x7f\u009b\u202e\u2028\xff`, "markdown": `<evil onload=x>&amp; \x1b[31m`,
		"html": `&lt;evil onload=x&gt;&amp;amp; \x1b[31m`, "junit": `&lt;evil onload=x&gt;&amp;amp; \x1b[31m`,
		"json": `\u001b[31m\u0000\u0007\u007f\u009b\u202e`, "sarif": `\\[l\\](http://e.example)`,
	} {
		wantAll(t, written(t, filledWith(hostile), format, Options{}), want)
	}
}

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"": "", `größe "x" \n 日本` + "\ufffd": `größe "x" \n 日本` + "\ufffd",
		"a\tb\n": `a\tb\n`, "\x1b]0;t\a": `\x1b]0;t\a`, "\xe2\x80": `\xe2\x80`, "\u2066x\U000e0041": `\u2066x\U000e0041`,
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

// repeat makes every list of the report, though not those inside them, n times as long.
func repeat(v reflect.Value, n int) {
	for i := 0; i < v.NumField() && v.Type().Field(i).IsExported(); i++ {
		switch field := reflect.Indirect(v.Field(i)); field.Kind() {
		case reflect.Struct:
			repeat(field, n)
		case reflect.Slice:
			one := field.Slice(0, field.Len())
			for range n - 1 {
				field.Set(reflect.AppendSlice(field, one))
			}
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	long, many := filledWith(strings.Repeat("\"\x00`", 5000)), withCost(sample())
	repeat(reflect.ValueOf(long).Elem(), 50)
	repeat(reflect.ValueOf(many).Elem(), 3000)
	for _, r := range []*report.Report{long, many} {
		for i := range r.Missing {
			r.Missing[i].Name += fmt.Sprint(i)
			r.Errors = append(r.Errors, r.Missing[i].Name)
		}
		for format, limit := range map[string]int{"html": 2_000_000, "markdown": 1 << 20} {
			out := written(t, r, format, Options{})
			if len(out) >= limit {
				t.Errorf("%s has %d bytes", format, len(out))
			}
			wantAll(t, out, "Left out", "1,200 places")
		}
	}
}

func FuzzAnyReadableReportRenders(f *testing.F) {
	f.Add(written(f, withCost(sample()), "json", Options{}))
	f.Add(`{"schema":1,"findings":[{"id":"a","mode":7,"bytes":"ebfe66","offset":-9,"answers":[{"length":-1}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := report.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, format := range Formats {
			if out := written(t, r, format, Options{Verbose: true}); strings.ContainsAny(out, "\x1b\x00") {
				t.Errorf("%s has a control character", format)
			}
		}
	})
}

package render

import (
	"compress/gzip"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/nopdiff/nopdiff/internal/report"
)

func TestText(t *testing.T) {
	out := written(t, sample(), "text", Options{})
	sweep := sample()
	sweep.Subjects, sweep.BoundaryDisagreements = nil, new(int64(1))
	wantAll(t, written(t, sweep, "text", Options{}), "known 64-bit  capstone 4.0.2 accepts LOCK on 0F 1F; the CPU faults; 192 encodings\n")
	wantAll(t, out,
		"Known faults of decoders met on the way: 1.",
		"3,000 (1,200 failed, 1 skipped)", "apt-get install libzydis4.0", "old-fault", "fixed 64-bit", "95.0%",
		`FAIL gas, 64-bit: no-effect (1,200 places)
  8d 74 26 00 clears the top half of RSI
    place      my lib/a.out .text 0x401000 in main
    request    nop 64 6 (after-data)
    bytes      +0  66 90
               +2  8D 74 26 00  <- here
    oracles    model   4 bytes, other   a LEA
               x86asm  refused (wrong)  (bad)
    output     | warning: one
               | warning: two
    pad.s      nop
                   .nops 6
    command    as pad.s
    reproduce  diffrun check gas
`)
	wantAll(t, written(t, sample(), "text", Options{Verbose: true}), "refuses 66660f1f00")
	if reason := "it ignores LOCK"; strings.Contains(out, reason) || !strings.Contains(written(t, sample(), "text", Options{Verbose: true}), reason) {
		t.Error("a known finding must be in full with Verbose, and only then")
	}
	colored := written(t, sample(), "text", Options{Color: true})
	if colored == out || regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(colored, "") != out {
		t.Errorf("colour must add escapes and nothing else:\n%s", colored)
	}
}

func TestWitness(t *testing.T) {
	for _, c := range []struct {
		bytes string
		fault int
		want  string
	}{
		{"eb03ffffff90", -1, "eb 03|(3 bytes jumped over)|90"},
		{"eb0590", -1, "eb 05|90"},
		{"ebfe90", -1, "eb fe|90"},
		{"90f00f1f0090", 1, "90|*f0 0f 1f 00|90"},
		{"900f1f", 1, "90|*0f 1f"},
		{"eb020f1f4000", 3, "eb 02|0f|*1f 40 00"},
		{strings.Repeat("90", 500) + "4190" + strings.Repeat("90", 500), 500, "90|90|(497 more bytes)|90|*41 90|90|(498 more bytes)|90"},
		{strings.Repeat("66", 30), -1, strings.Repeat("66 ", 20) + "(10 more bytes)"},
		{"no hex", -1, ""},
	} {
		var got []string
		for _, p := range witness(&report.Finding{Mode: 64, Bytes: c.bytes, Offset: c.fault}) {
			got = append(got, map[bool]string{true: "*"}[p.faulty]+p.String())
		}
		if !strings.EqualFold(strings.Join(got, "|"), c.want) {
			t.Errorf("%.30s: got %q, want %q", c.bytes, got, c.want)
		}
	}
}

// Every format must give the verdict that the exit code gives.
func TestVerdicts(t *testing.T) {
	failing, known := sampleFinding("a"), report.Finding{ID: "b", Known: true}
	for want, r := range map[string]*report.Report{
		"OK: no findings in 1 case":               {Cases: 1},
		"OK: no new findings in 2 cases; 1 known": {Cases: 2, Findings: []report.Finding{known}},
		"OK: no findings in 0 cases of shard 1/2": {Shard: &report.Shard{Index: 1, Count: 2}},
		"FAIL: 1 finding in 2,000 cases":          {Cases: 2000, Findings: []report.Finding{failing}},
		"ERROR: nothing was judged":               {},

		"ERROR: 1 part of the job could not be done; no findings in 1 case":        {Cases: 1, Errors: []string{"no tool"}},
		"INCOMPLETE: interrupted, so the report is partial; no findings in 1 case": {Cases: 1, Partial: true},
	} {
		if out := written(t, r, "text", Options{}); !strings.HasSuffix(out, want+"\n") {
			t.Errorf("want the last line %q:\n%s", want, out)
		}
		word, _, _ := strings.Cut(want, ":")
		wantAll(t, written(t, r, "html", Options{}), "<h1><b>"+word)
		wantAll(t, written(t, r, "markdown", Options{}), "## nopdiff: "+word)
		var suites junitSuites
		if err := xml.Unmarshal([]byte(written(t, r, "junit", Options{})), &suites); err != nil {
			t.Fatal(err)
		}
		if (suites.Errors > 0) != (r.ExitCode() == 2) || suites.Failures != r.Failing() {
			t.Errorf("%s: JUnit counts %+v", want, suites.junitCounts)
		}
	}
}

func TestJSONSurvivesReading(t *testing.T) {
	r := sample()
	back, err := report.Read(strings.NewReader(written(t, r, "json", Options{})))
	if err != nil || !reflect.DeepEqual(back, r) {
		t.Fatalf("got %+v, %v", back, err)
	}
	first := written(t, filledWith(hostile), "json", Options{})
	if back, err = report.Read(strings.NewReader(first)); err != nil || written(t, back, "json", Options{}) != first {
		t.Errorf("hostile text changed on the way: %v", err)
	}
	wantAll(t, written(t, &report.Report{Scan: &report.Scan{}}, "json", Options{}), `"schema": 1`, `"oracles": []`, `"findings": []`, `"marks": []`)
}

func TestJUnitHasPassingCases(t *testing.T) {
	wantAll(t, written(t, sample(), "junit", Options{}),
		`<testsuite name="gas, 64-bit" tests="5" failures="1" errors="0" skipped="1">`,
		`<testcase classname="gas, 64-bit" name="align">`, `<testcase classname="oracles" name="model">`, `<skipped message="known: capstone`)
}

func TestSARIFIsValid(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := os.Open("testdata/sarif-schema-2.1.0.json.gz")
	must(err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(err)
	source, err := jsonschema.UnmarshalJSON(unzipped)
	must(err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	must(compiler.AddResource(sarifSchema, source))
	schema, err := compiler.Compile(sarifSchema)
	must(err)
	for _, r := range []*report.Report{{}, sample(), filledWith(hostile), filledWith("")} {
		out := written(t, r, "sarif", Options{Version: "1.0.0", Verbose: true})
		var log any
		must(json.Unmarshal([]byte(out), &log))
		must(schema.Validate(log))
		if got, want := strings.Count(out, `"artifactLocation"`), len(r.Findings)+len(r.Notes); got != want {
			t.Errorf("%d locations for %d results", got, want)
		}
	}
	wantAll(t, written(t, sample(), "sarif", Options{Verbose: true}), `"uri": "nopdiff/capstone"`, `"suppressions"`)
	plain := written(t, sample(), "sarif", Options{})
	wantAll(t, plain, `"uri": "my%20lib/a.out"`, `"level": "error"`, "Left out: 1 known finding.")
	if strings.Contains(plain, "nopdiff/capstone") || strings.Contains(plain, `"suppressions"`) {
		t.Errorf("a known finding would be an open alert on GitHub:\n%s", plain)
	}
}

func TestPictures(t *testing.T) {
	wantAll(t, written(t, sample(), "html", Options{}),
		`<span class="opcode">8D</span> <span class="modrm">74</span> <span class="sib">26</span> <span class="disp">00</span>`,
		`<span class="prefix">F0</span> <span class="opcode">0F 1F</span>`, `style="--bytes:4"`,
		`class="none" d="M0 1h64"`, `class="some" d="M64 1h64"`, `class="many" d="M128 1h64"`, `class="most" d="M192 1h64"`, "384 of 768",
		"<title>4 = 3 &#43; 1</title>", `class="skipped" d="M5-2v-1.6"`, `style="width:100.0%"`)
}

func TestWriteErrors(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range Formats {
		for _, r := range []*report.Report{{}, manyFindings(200)} {
			if err := Write(closed, r, format, Options{}); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%s to a closed pipe: %v", format, err)
			}
		}
	}
	if err := Write(io.Discard, sample(), "pdf", Options{}); err == nil || !strings.Contains(err.Error(), "markdown") {
		t.Errorf("an unknown format must list the known ones: %v", err)
	}
}

func BenchmarkWrite10000Findings(b *testing.B) {
	r := manyFindings(10_000)
	for _, format := range Formats {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if err := Write(io.Discard, r, format, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkRead10000Findings(b *testing.B) {
	text := written(b, manyFindings(10_000), "json", Options{})
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := report.Read(strings.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAListingShowsWhereAJumpWentAndWhereItShould(t *testing.T) {
	r := &report.Report{Cases: 1, Findings: []report.Finding{{ID: "a", Mode: 64, Bytes: "eb00fcc3", Listing: []report.Line{
		{Address: 16, Bytes: []byte{0xeb, 0}, Item: "jmp:0", Goes: new(uint64(18)), Label: new(uint64(19)), Faulty: true},
		{Address: 18, Bytes: []byte{0xfc}, Item: "op:fc"}, {Address: 19, Item: "label:0"}, {Address: 19, Bytes: []byte{0xc3}, Item: "<op>"},
	}}}}
	wantAll(t, written(t, r, "text", Options{}), "0x10  EB 00  jmp:0    -> 0x12, not 0x13  <- here\n", "0x13         label:0\n")
	wantAll(t, written(t, r, "html", Options{}), `<path class="went" d="M-1 4H-6V15`, `<path class="should" d="M-1 4H-9V25`, "&lt;op&gt;")
}

func TestTheVerdictCountsDroppedRequests(t *testing.T) {
	r := &report.Report{
		Cases: 1_234_567, Findings: []report.Finding{{Known: true, KnownAs: report.Baseline}}, Notes: []report.Finding{{}}, Fixed: []report.Finding{{}},
		Subjects: []report.Subject{{Coverage: []report.Coverage{{Op: "nop", Passed: 1, Dropped: 1_017_106}}}},
	}
	if v := verdictOf(r); v.Word != "OK" || !strings.Contains(v.Detail, "1,017,106 requests dropped") || len("OK: "+v.Detail) > width {
		t.Errorf("%+v", v)
	}
}

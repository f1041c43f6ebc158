package run_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/nopdiff/nopdiff/"

// layers lists the packages from the bottom up. One may import those on earlier lines, and a line covers its subpackages.
var layers = []string{
	"encoder internal/textfile internal/safefile internal/hextext internal/proc",
	"oracle",
	"internal/trial",
	"internal/native",
	"oracle/cpu",
	"internal/link",
	"internal/layout",
	"internal/rules",
	"corpus internal/report internal/binary",
	"internal/gen",
	"internal/subject",
	"internal/panel",
	"internal/run",
	"internal/explain internal/scan internal/vectors encoder/encodertest decodertest fuzz",
	"internal/cost",
	"cmd ci internal/tools",
	"oracle/internal/program/programtest",
}

// layerOf returns the line and the longest entry that covers a package.
func layerOf(name string) (layer int, entry string) {
	for i, line := range layers {
		for _, prefix := range strings.Fields(line) {
			if strings.HasPrefix(name+"/", prefix+"/") && len(prefix) > len(entry) {
				layer, entry = i, prefix
			}
		}
	}
	return layer, entry
}

func list(t *testing.T, args ...string) string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = "../.."
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func TestImportsPointDown(t *testing.T) {
	for line := range strings.Lines(list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		names := strings.Fields(line)
		from, fromEntry := layerOf(strings.TrimPrefix(names[0], module))
		if fromEntry == "" {
			t.Errorf("%s is in no layer", names[0])
		}
		for _, imported := range names[1:] {
			if name, ours := strings.CutPrefix(imported, module); ours {
				if to, toEntry := layerOf(name); toEntry != fromEntry && (to > from || to == from && from > 0) {
					t.Errorf("%s imports %s, which is not below it", names[0], name)
				}
			}
		}
	}
}

func dependencies(t *testing.T, packages ...string) []string {
	return strings.Fields(list(t, append([]string{"-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, packages...)...))
}

func TestTheEncoderNeedsOnlyTheStandardLibrary(t *testing.T) {
	if got := dependencies(t, "./encoder/builder"); !slices.Equal(got, []string{module + "encoder", module + "encoder/builder"}) {
		t.Error(got)
	}
}

// A judge that shared a table with the encoder could not see an error in it.
func TestNoJudgeImportsTheEncoder(t *testing.T) {
	got := dependencies(t, "./oracle/...", "./internal/rules", "./internal/panel/...", "./internal/run", "./internal/run/campaign", "./internal/scan", "./internal/binary/...")
	if slices.Contains(got, module+"encoder") || !slices.Contains(got, module+"oracle/model") {
		t.Error(got)
	}
}

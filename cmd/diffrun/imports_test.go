package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/nopdiff/nopdiff/"

func dependencies(t *testing.T, packages ...string) []string {
	cmd := exec.Command("go", append([]string{"list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, packages...)...)
	cmd.Dir = "../.."
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(output))
}

func TestTheEncoderNeedsOnlyTheStandardLibrary(t *testing.T) {
	if got := dependencies(t, "./encoder"); !slices.Equal(got, []string{module + "encoder"}) {
		t.Error(got)
	}
}

// A judge that shared a table with the encoder could not see an error in it.
func TestNoJudgeImportsTheEncoder(t *testing.T) {
	got := dependencies(t, "./oracle/...", "./internal/rules", "./internal/panel", "./internal/check", "./internal/campaign", "./internal/scan", "./internal/binary/...")
	if slices.Contains(got, module+"encoder") || !slices.Contains(got, module+"oracle/model") {
		t.Error(got)
	}
}

package rules

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

const usesEncodertest = `package main

import (
	"bytes"
	"fmt"

	"github.com/nopdiff/nopdiff/encoder/encodertest"
)

func main() {
	fmt.Println(encodertest.Check(encodertest.Encoder{MinNopLength: 2, MaxNopLength: 2, Nop: func(_, n int) []byte { return bytes.Repeat([]byte{0x64, 0x90}, n/2) }}))
}`

// The file is the manual's example.
func TestANewRuleIsOneFileAndOneLineAndFiresEverywhere(t *testing.T) {
	root, _ := filepath.Abs("../..")
	dir := t.TempDir()
	manual, _ := os.ReadFile(root + "/docs/architecture.md")
	list, _ := os.ReadFile("rules.go")
	styles, _ := os.ReadFile(root + "/encoder/style.go")
	overlay := testenv.Overlay(t, map[string]string{
		root + "/internal/rules/new.go":   string(regexp.MustCompile("(?s)```rule\n(.*?)```").FindSubmatch(manual)[1]),
		root + "/internal/rules/rules.go": strings.Replace(string(list), "var All = []*Rule{\n", "var All = []*Rule{\n\tnoFSPrefix,\n", 1),
		root + "/encoder/style.go":        strings.Replace(string(styles), `"\x66\x90"`, `"\x64\x90"`, 1),
		root + "/cmd/user/main.go":        usesEncodertest,
	})
	build := exec.Command("go", "build", "-C", root, "-ldflags=-s", overlay, "-o", dir, "./cmd/diffrun", "./cmd/user")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const target = ` --oracles model --mode 64 --exec "./diffrun serve"`
	for _, line := range []string{
		"./diffrun check --ops nop" + target, "./diffrun fuzz --ops nop --cases 300" + target, "./diffrun corpus replay" + target,
		"echo 31c0 6490 c3 | ./diffrun scan - --oracles model", "./user",
		`go test -C "$0" -vet=off "$1" -failfast -run '^FuzzNop$' ./fuzz`,
	} {
		cmd := exec.Command("sh", "-c", line, root, overlay)
		cmd.Dir = dir
		if output, _ := cmd.CombinedOutput(); !regexp.MustCompile(`(?s)FAIL.*: no-fs-prefix.*begins with FS`).Match(output) {
			t.Errorf("%s:\n%s", line, output)
		}
	}
}

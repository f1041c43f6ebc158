package rules

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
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
	replace := map[string]string{}
	for name, text := range map[string]string{
		"internal/rules/new.go":   string(regexp.MustCompile("(?s)```rule\n(.*?)```").FindSubmatch(manual)[1]),
		"internal/rules/rules.go": strings.Replace(string(list), "var All = []*Rule{\n", "var All = []*Rule{\n\tnoFSPrefix,\n", 1),
		"encoder/style.go":        strings.Replace(string(styles), `"\x66\x90"`, `"\x64\x90"`, 1),
		"cmd/user/main.go":        usesEncodertest,
	} {
		replace[filepath.Join(root, name)] = filepath.Join(dir, filepath.Base(name))
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	if err := os.WriteFile(dir+"/overlay.json", overlay, 0o666); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-C", root, "-ldflags=-s", "-overlay", dir+"/overlay.json", "-o", dir, "./cmd/diffrun", "./cmd/user")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const target = ` --oracles model --mode 64 --exec "./diffrun serve"`
	for _, line := range []string{
		"./diffrun check --ops nop" + target, "./diffrun fuzz --ops nop --cases 300" + target, "./diffrun corpus replay" + target,
		"echo 31c0 6490 c3 | ./diffrun scan - --oracles model", "./user",
		`go test -C "$0" -vet=off -overlay "$PWD/overlay.json" -failfast -run '^FuzzNop$' ./fuzz`,
	} {
		cmd := exec.Command("sh", "-c", line, root)
		cmd.Dir = dir
		if output, _ := cmd.CombinedOutput(); !regexp.MustCompile(`(?s)FAIL.*: no-fs-prefix.*begins with FS`).Match(output) {
			t.Errorf("%s:\n%s", line, output)
		}
	}
}

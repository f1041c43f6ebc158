package rules

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/oracle/model"
)

func TestEveryRuleIsListedOnceAndDocumented(t *testing.T) {
	names := map[string]bool{}
	for _, rule := range All {
		if names[rule.Name] || !regexp.MustCompile(`^[a-z]+(-[a-z]+)+$`).MatchString(rule.Name) || !strings.HasSuffix(rule.Doc, ".") {
			t.Errorf("rule %q is repeated, badly named or undocumented", rule.Name)
		}
		names[rule.Name] = true
	}
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`&Rule\{Name: "(.*?)"`).FindAllSubmatch(source, -1) {
			if !names[string(match[1])] {
				t.Errorf("rule %s is not in All", match[1])
			}
		}
	}
}

func TestNaClAccepts(t *testing.T) {
	for text, want := range map[string]bool{
		"90": true, "6690": true, "4890": true, "0f1f00": true, "480f1f4008": true, "660f1f440000": true,
		"660f1f840000000000": true, "6666666666662e0f1f840000000000": true, "eb00": true,
		"666690": false, "646790": false, "0f1f08": false, "660f1f00": false, "66660f1f840000000000": false, "2e0f1f840000000000": false,
	} {
		code, _ := hex.DecodeString(text)
		if inst := model.Decode(code, 64); NaClAccepts(code, &inst) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

package rules

import (
	"encoding/hex"
	"go/ast"
	"go/parser"
	"go/token"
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
	file, err := parser.ParseFile(token.NewFileSet(), "rules.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if literal, ok := node.(*ast.CompositeLit); ok {
			if name, ok := literal.Elts[0].(*ast.BasicLit); ok && !names[strings.Trim(name.Value, `"`)] {
				t.Errorf("rule %s is not in All", name.Value)
			}
		}
		return true
	})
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

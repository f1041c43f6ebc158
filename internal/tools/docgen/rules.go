package main

import (
	"fmt"

	"github.com/nopdiff/nopdiff/internal/rules"
)

func rulesPage() string {
	text := "| rule | what must hold |\n|---|---|\n"
	for _, rule := range rules.All {
		text += fmt.Sprintf("| `%s` | %s |\n", rule.Name, rule.Doc)
	}
	return text
}

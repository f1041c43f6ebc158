package corpus_test

import (
	"fmt"

	"github.com/nopdiff/nopdiff/corpus"
)

func ExampleBuiltIn() {
	for _, v := range corpus.BuiltIn() {
		if v.Kind == corpus.Fault && v.Culprit.Name == "tcc" {
			fmt.Println(v.Name)
			fmt.Println(v.Summary())
		}
	}
	// Output:
	// fault/tcc-zero-fill/64/align-4-1
	// align 64 4 1: 000000 breaks no-effect
}

// Vectorgen adds vectors to the built-in corpus. It takes each expected result
// from the CPU, a tool or a document, and stops if a vector that is there
// already would come out otherwise. It never renames, changes or drops one.
//
//	go run ./internal/tools/vectorgen corpus/vectors
//
// It needs the CPU oracle, Zydis, libLLVM 15 (which the vectors record), GNU as, llvm-mc, nasm, yasm, tcc and Go.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/vectors/curate"
	"github.com/nopdiff/nopdiff/oracle"
)

var allModes = []oracle.Mode{oracle.Mode16, oracle.Mode32, oracle.Mode64}

// shelves gives the file of each kind.
var shelves = map[corpus.Kind]struct{ file, about string }{
	corpus.Encoding:   {"encodings.json", "The class and length of instructions in and near the padding family."},
	corpus.Divergence: {"divergences.json", "Instructions that real decoders get wrong, with the right answer."},
	corpus.Request:    {"requests.json", "How long alignment, trap, bundle and JCC padding must be."},
	corpus.Style:      {"styles.json", "The exact bytes of each style of padding."},
	corpus.Padding:    {"paddings.json", "Right paddings, and wrong ones with the rule that they break."},
	corpus.Mark:       {"marks.json", "Right and wrong IACA marks."},
	corpus.Layout:     {"layouts.json", "Whole layouts of labels, jumps and padding: right ones, and wrong ones with the rule that they break."},
	corpus.Fault:      {"faults.json", "Wrong output of real encoders, with the source file that gives it."},
}

// A builder gathers vectors, and whatever went wrong on the way.
type builder struct {
	cpu      oracle.Oracle
	decoders []oracle.Oracle
	tools    map[string]subject.Subject
	vectors  []corpus.Vector
	errs     []error
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./internal/tools/vectorgen corpus/vectors")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	set, err := registry.Open(registry.Options{Names: []string{"cpu", "zydis", "llvm=libLLVM-15.so.1"}})
	if err != nil {
		return err
	}
	defer set.Close()
	b := &builder{cpu: set.Oracles[0], decoders: set.Oracles[1:], tools: map[string]subject.Subject{}}
	for _, mode := range allModes {
		b.encodings(mode)
		b.requests(mode)
		b.styles(mode)
		b.paddings(mode)
		b.marks(mode)
	}
	b.layouts()
	b.faults()
	b.divergences()
	if err := errors.Join(b.errs...); err != nil {
		return err
	}
	return corpus.Update(dir, func(folder corpus.Folder) error { return shelve(folder, b.vectors) })
}

// shelve adds the vectors that are new in name and, unless they are regressions, in behaviour.
func shelve(folder corpus.Folder, vectors []corpus.Vector) error {
	byName, behaviours := map[string]corpus.Vector{}, map[string]bool{}
	for _, v := range folder.Vectors() {
		byName[v.Name], behaviours[curate.Behaviour(&v)] = v, true
	}
	// Regressions go first, so that no other vector repeats one. Met again, they are taken already.
	regressions := slices.DeleteFunc(slices.Clone(vectors), func(v corpus.Vector) bool { return !v.Regression })
	for _, v := range append(regressions, vectors...) {
		behaviour := curate.Behaviour(&v)
		if old, taken := byName[v.Name]; taken {
			if curate.Behaviour(&old) != behaviour || old.Request != v.Request || !slices.Equal(old.Bytes, v.Bytes) {
				return fmt.Errorf("%s is recorded as %q, and now comes out as %q", v.Name, old.Summary(), v.Summary())
			}
			continue
		}
		if behaviours[behaviour] && !v.Regression {
			continue
		}
		shelf := shelves[v.Kind]
		if folder[shelf.file] == nil {
			folder[shelf.file] = &corpus.File{About: shelf.about + " Choice of cases and wording: model-labelled. Expected results: see each vector's truth."}
		}
		folder[shelf.file].Vectors = append(folder[shelf.file].Vectors, v)
		byName[v.Name], behaviours[behaviour] = v, true
	}
	return nil
}

func (b *builder) failf(format string, args ...any) {
	b.errs = append(b.errs, fmt.Errorf(format, args...))
}

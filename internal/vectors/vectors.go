// Package vectors chooses vectors of the corpus. Its subpackages replay, curate and export them.
package vectors

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/nopdiff/nopdiff/corpus"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/oracle"
)

// A Selection chooses vectors. The zero value is the whole built-in corpus.
type Selection struct {
	Dir                  string // of the user's own vectors
	Own, RegressionsOnly bool
	Kinds, Names, Rules  []string
	Modes                []oracle.Mode
}

// Vectors returns those that are selected, of which there must be one.
func (s *Selection) Vectors() ([]corpus.Vector, error) {
	var all []corpus.Vector
	if !s.Own {
		all = slices.Clone(corpus.BuiltIn())
	} else if s.Dir == "" {
		return nil, errors.New("--own needs --corpus")
	}
	if s.Dir != "" {
		folder, err := corpus.ReadDir(s.Dir)
		if err != nil {
			return nil, err
		}
		own, names := folder.Vectors(), map[string]bool{}
		for _, v := range own {
			names[v.Name] = true
		}
		// The folder may be a newer copy of the one that was built in.
		all = append(slices.DeleteFunc(all, func(v corpus.Vector) bool { return names[v.Name] }), own...)
	}
	all = slices.DeleteFunc(all, s.omits)
	if len(all) == 0 {
		return nil, errors.New("no vector is selected: 'diffrun corpus list' shows what there is")
	}
	return all, nil
}

func (s *Selection) omits(v corpus.Vector) bool {
	named := func(name string) bool { return strings.HasPrefix(v.Name+"/", strings.TrimSuffix(name, "/")+"/") }
	return s.RegressionsOnly && !v.Regression ||
		s.Kinds != nil && !slices.Contains(s.Kinds, string(v.Kind)) ||
		s.Modes != nil && !slices.Contains(s.Modes, v.Mode) ||
		s.Rules != nil && !slices.ContainsFunc(s.Rules, func(rule string) bool { return strings.EqualFold(rule, v.Rule) }) ||
		s.Names != nil && !slices.ContainsFunc(s.Names, named)
}

// List writes a line for each vector, or a file of them.
func List(out io.Writer, vectors []corpus.Vector, asJSON bool) error {
	if !asJSON {
		return Summarize(out, "", vectors, "")
	}
	data, err := (&corpus.File{Vectors: vectors}).Marshal()
	if err == nil {
		_, err = out.Write(data)
	}
	return err
}

// Summarize writes a line for each vector, which begins with a verb, and then an ending.
func Summarize(out io.Writer, verb string, vectors []corpus.Vector, ending string) error {
	buffered := bufio.NewWriter(out)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for i := range vectors {
		fmt.Fprintf(table, "%s%s\t%s\n", verb, vectors[i].Name, render.Plain(vectors[i].Summary()))
	}
	fmt.Fprint(table, ending)
	return cmp.Or(table.Flush(), buffered.Flush())
}

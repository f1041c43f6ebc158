package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	gobuild "go/build"
	"go/importer"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// swaps gives pairs of an operator and what each of Gremlins' mutators makes of it.
var swaps = map[string]string{
	"ARITHMETIC_BASE":         "+ - - + * / / * % *",
	"CONDITIONALS_BOUNDARY":   "< <= <= < > >= >= >",
	"CONDITIONALS_NEGATION":   "== != != == < >= >= < > <= <= >",
	"INCREMENT_DECREMENT":     "++ -- -- ++",
	"INVERT_ASSIGNMENTS":      "+= -= -= += *= /= /= *=",
	"INVERT_BITWISE":          "& | | & ^ & &^ & << >> >> <<",
	"INVERT_BWASSIGN":         "&= |= |= &= ^= &= &^= &= <<= >>= >>= <<=",
	"INVERT_LOGICAL":          "&& || || &&",
	"INVERT_LOOPCTRL":         "break continue continue break",
	"INVERT_NEGATIVES":        "- +",
	"REMOVE_SELF_ASSIGNMENTS": "+= = -= = *= = /= = %= = &= = |= = ^= = &^= = <<= = >>= =",
}

func swap(mutator string, from token.Token) token.Token {
	for pair := range slices.Chunk(strings.Fields(swaps[mutator]), 2) {
		for to := range token.VAR {
			if pair[0] == from.String() && pair[1] == to.String() {
				return to
			}
		}
	}
	panic(fmt.Sprintf("%s has no swap for %s", mutator, from))
}

const mutantVariable = "NOPDIFF_MUTANT"

var positions = token.NewFileSet()

// A source is one package, parsed.
type source struct {
	dir   string
	files map[string]*ast.File
	types types.Config
}

func load(dir string) *source {
	s := &source{dir, map[string]*ast.File{}, types.Config{Importer: importer.ForCompiler(positions, "source", nil)}}
	for _, name := range must(gobuild.ImportDir(dir, 0)).GoFiles {
		path := filepath.Join(dir, name)
		s.files[path] = must(parser.ParseFile(positions, path, nil, 0))
	}
	return s
}

// A mutant is one operator, swapped.
type mutant struct {
	id       int
	name     string // the file, the function and the changed code, so that it outlasts edits elsewhere
	path     string
	node     ast.Node
	operator *token.Token
	to       token.Token
	body     *ast.BlockStmt // of the outermost function round it, if there is one
}

// with calls f while the swap is made.
func (m *mutant) with(f func()) {
	defer func(from token.Token) { *m.operator = from }(*m.operator)
	*m.operator = m.to
	f()
}

func (m *mutant) text(node ast.Node) (mutated string) {
	m.with(func() { mutated = text(node) })
	return mutated
}

func text(node ast.Node) string {
	var b strings.Builder
	must(0, printer.Fprint(&b, positions, node))
	return b.String()
}

// mutants reads Gremlins' list, and keeps each distinct mutant that compiles.
func (s *source) mutants(list string) (kept []*mutant) {
	var report struct {
		Files []struct {
			Name      string `json:"file_name"`
			Mutations []struct {
				Type         string
				Line, Column int
			}
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(list)), &report))
	var all []*mutant
	for _, file := range report.Files {
		path := filepath.Join(s.dir, file.Name)
		for _, listed := range file.Mutations {
			m := s.find(path, listed.Line, listed.Column)
			m.to = swap(listed.Type, *m.operator)
			if !slices.ContainsFunc(all, func(other *mutant) bool { return other.operator == m.operator && other.to == m.to }) {
				all = append(all, m)
			}
		}
	}
	slices.SortFunc(all, func(a, b *mutant) int {
		return cmp.Or(cmp.Compare(a.node.Pos(), b.node.Pos()), cmp.Compare(a.node.End(), b.node.End()), cmp.Compare(a.to, b.to))
	})
	named := map[string]int{}
	for _, m := range all {
		var err error
		if m.with(func() { _, err = s.types.Check(s.dir, positions, slices.Collect(maps.Values(s.files)), nil) }); err != nil {
			continue
		}
		m.id, m.name = len(kept)+1, m.name+": "+strings.Join(strings.Fields(m.text(m.node)), " ")
		if named[m.name]++; named[m.name] > 1 {
			m.name += fmt.Sprintf(" (%d)", named[m.name])
		}
		kept = append(kept, m)
	}
	return kept
}

// find returns the operator at a place.
func (s *source) find(path string, line, column int) *mutant {
	m, file := &mutant{path: path, name: path}, s.files[path]
	at := positions.File(file.Pos()).LineStart(line) + token.Pos(column-1)
	for node := range ast.Preorder(file) {
		if at < node.Pos() || at >= node.End() {
			continue
		}
		switch m.node = node; n := node.(type) {
		case *ast.FuncDecl:
			m.name, m.body = path+" "+n.Name.Name, n.Body
		case *ast.FuncLit:
			m.body = cmp.Or(m.body, n.Body)
		case *ast.BinaryExpr:
			m.operator = &n.Op
		case *ast.UnaryExpr:
			m.operator = &n.Op
		case *ast.AssignStmt:
			m.operator = &n.Tok
		case *ast.IncDecStmt:
			m.operator = &n.Tok
		case *ast.BranchStmt:
			m.operator = &n.Tok
		}
	}
	if m.body != nil && at < m.body.Pos() { // in the signature
		m.body = nil
	}
	return m
}

// switchable gives the files of a package in which each function holds a body for each of
// its mutants, and runs the one that the environment names. One build then serves them all.
func (s *source) switchable(mutants []*mutant) map[string]string {
	cases := map[*ast.BlockStmt]string{}
	for _, m := range mutants {
		if m.body != nil {
			cases[m.body] += fmt.Sprintf("case %d:\n%s\n", m.id, m.text(m.body))
		}
	}
	files := map[string]string{}
	for path, file := range s.files {
		original, done := must(os.ReadFile(path)), 0
		for node := range ast.Preorder(file) {
			if body, ok := node.(*ast.BlockStmt); ok && cases[body] != "" {
				start := positions.Position(body.Pos()).Offset
				files[path] += fmt.Sprintf("%s{switch chosenMutant {\n%sdefault:\n%s}}", original[done:start], cases[body], text(body))
				done = positions.Position(body.End()).Offset
			}
		}
		files[path] += string(original[done:])
	}
	files[filepath.Join(s.dir, "chosen_mutant.go")] = fmt.Sprintf(
		`package %s; import ("os"; "strconv"); var chosenMutant, _ = strconv.Atoi(os.Getenv(%q))`, filepath.Base(s.dir), mutantVariable)
	return files
}

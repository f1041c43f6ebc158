package report

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"
)

// names pairs the subjects and files of a baseline with those of a run that mean the same in the working folder, as ./x and $PWD/x do.
type names struct {
	meaning   func(string) string
	spelt     map[string]string // as the run has it, by any name that has been met
	byMeaning map[string]string
	files     map[string]*ScannedFile
}

func newNames(r *Report) *names {
	n := &names{meaning: resolveCommand, spelt: map[string]string{}, byMeaning: map[string]string{}, files: map[string]*ScannedFile{}}
	var all []string
	for _, s := range r.Subjects {
		all = append(all, s.Name)
	}
	for _, f := range r.Findings {
		all = append(all, f.Subject)
	}
	if r.Scan != nil {
		n.meaning = resolve
		for i, file := range r.Files {
			all = append(all, file.Name)
			n.files[file.Name] = &r.Files[i]
		}
	}
	for _, name := range all {
		if n.spelt[name] == "" {
			n.spelt[name] = name
			n.byMeaning[n.meaning(name)] = name
		}
	}
	return n
}

// now gives a name of the baseline as the run spells it.
func (n *names) now(name string) string {
	if n.spelt[name] == "" {
		n.spelt[name] = cmp.Or(n.byMeaning[n.meaning(name)], name)
	}
	return n.spelt[name]
}

// file returns the run's file for one of the baseline, or nil.
func (n *names) file(name string) *ScannedFile { return n.files[n.now(name)] }

// resolve makes a path absolute. It follows links to folders only, since a program may act on the name that it is called by.
func resolve(path string) string {
	path, _ = filepath.Abs(path)
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

var workingFolder = strings.NewReplacer("$PWD/", "./", "${PWD}/", "./", "$(pwd)/", "./")

// resolveCommand takes for a path each word of a shell command, or what follows its =. A bare first word is looked up in $PATH.
func resolveCommand(line string) string {
	words, err := shellquote.Split(workingFolder.Replace(line))
	if err != nil {
		return line
	}
	for i, word := range words {
		if at := strings.IndexByte(word, '=') + 1; i > 0 || strings.Contains(word, "/") {
			words[i] = word[:at] + resolve(word[at:])
		}
	}
	return shellquote.Join(words...)
}

// passedOver reports whether a scan passed over a file, of whose name it has only a hash.
func (s *Scan) passedOver(path string) bool {
	absolute, _ := filepath.Abs(path)
	here, _ := filepath.Abs(".")
	relative, _ := filepath.Rel(here, absolute)
	return s.PassedOver.has(Hash(filepath.Clean(path))) || s.PassedOver.has(Hash(absolute)) || s.PassedOver.has(Hash(relative))
}

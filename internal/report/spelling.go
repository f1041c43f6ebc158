package report

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// A spelling gives, for the subjects and files of one report, their names in another.
type spelling map[string]string

func (s spelling) of(name string) string { return cmp.Or(s[name], name) }

// spell pairs the names that mean one command or file in the working folder, as ./x and $PWD/x do.
func spell(from, to *Report) spelling {
	meaning := resolveCommand
	if from.Scan != nil {
		meaning = resolve
	}
	theirs, byMeaning, s := to.names(), map[string]string{}, spelling{}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		byMeaning[meaning(name)] = name
	}
	for name := range from.names() {
		if !theirs[name] {
			s[name] = byMeaning[meaning(name)]
		}
	}
	return s
}

func (r *Report) names() map[string]bool {
	names := map[string]bool{}
	for _, s := range r.Subjects {
		names[s.Name] = true
	}
	for _, f := range r.Findings {
		names[f.Subject] = true
	}
	for _, file := range cmp.Or(r.Scan, new(Scan)).Files {
		names[file.Name] = true
	}
	return names
}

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

// jobFlags holds the values of each --flag=value of a Job, and its other words under "".
type jobFlags map[string][]string

// parseJob leaves out the flags that change no case: another build of a decoder on the same input is how its fix is seen.
func parseJob(job string) jobFlags {
	words, err := shellquote.Split(job)
	if err != nil {
		return jobFlags{"": {job}}
	}
	flags := jobFlags{}
	for _, word := range words {
		name := ""
		if strings.HasPrefix(word, "--") {
			name, word, _ = strings.Cut(word, "=")
		}
		if name != "--oracles" && name != "--timeout" && name != "--tool" {
			flags[name] = append(flags[name], word)
		}
	}
	if flags["--label"] != nil { // the same emulator, wherever it was built
		delete(flags, "--emulator")
	}
	return flags
}

// sameValues reports whether two lists of a job's words differ only in how paths are spelt.
func sameValues(a, b []string) bool {
	return slices.EqualFunc(a, b, func(a, b string) bool {
		return a == b || resolve(a) == resolve(b) || resolveCommand(a) == resolveCommand(b)
	})
}

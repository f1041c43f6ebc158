package report

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// respelling returns a function that spells a subject or a file as r does, if r has one that means the same, as ./x and $PWD/x do.
func (r *Report) respelling() func(name string) string {
	meaning, own := resolveCommand, map[string]bool{}
	for _, s := range r.Subjects {
		own[s.Name] = true
	}
	for _, f := range r.Findings {
		own[f.Subject] = true
	}
	if r.Scan != nil {
		meaning = resolve
		for _, file := range r.Files {
			own[file.Name] = true
		}
	}
	byMeaning := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		byMeaning[meaning(name)] = name
	}
	return func(name string) string {
		if own[name] {
			return name
		}
		return cmp.Or(byMeaning[meaning(name)], name)
	}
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

// file returns a scanned file, and whether the scan met it at all. Of one that it passed over, it has only a hash of the path.
func (r *Report) file(path string) (file ScannedFile, met bool) {
	if r.Scan == nil {
		return file, false
	}
	if i, found := slices.BinarySearchFunc(r.Files, path, func(f ScannedFile, path string) int { return cmp.Compare(f.Name, path) }); found {
		return r.Files[i], true
	}
	absolute, _ := filepath.Abs(path)
	here, _ := filepath.Abs(".")
	relative, _ := filepath.Rel(here, absolute)
	return file, r.PassedOver.has(Hash(filepath.Clean(path))) || r.PassedOver.has(Hash(absolute)) || r.PassedOver.has(Hash(relative))
}

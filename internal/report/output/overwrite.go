package output

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/safefile"
)

const campaignFiles = "campaign-*"

// RefuseOverwrite fails if out is a file that a command reads, under any name.
// Flag gives the values of a flag, or nil. Inputs are the files and folders among the arguments.
func RefuseOverwrite(out string, flag func(name string) []string, inputs []string) error {
	is := func(path string) bool { return safefile.Same(path, out) }
	if isSaved, _ := filepath.Match(campaignFiles, filepath.Base(out)); isSaved &&
		slices.ContainsFunc(flag("state"), func(dir string) bool { return safefile.Same(dir, filepath.Dir(out)) }) {
		return fmt.Errorf("--out %s is where --state saves a campaign: name another file", out)
	}
	if info, err := os.Stat(out); err != nil || !info.Mode().IsRegular() || out == "-" {
		return nil //nolint:nilerr // there is nothing to lose
	}
	takesAll := flag("raw") != nil || flag("hex") != nil
	for role, isRead := range map[string]bool{
		"an input":       slices.ContainsFunc(inputs, func(path string) bool { return path != "-" && (is(path) || scansFolderWith(path, out, takesAll)) }),
		"standard input": slices.Contains(inputs, "-") && is("/dev/stdin"),
		"the known list": slices.ContainsFunc(flag("known"), is),
		"the assembler":  slices.ContainsFunc(flag("tool"), is),
		"diffrun itself": is(os.Args[0]),
		"an oracle":      slices.ContainsFunc(words(flag("oracles")), is),
		"the corpus":     slices.ContainsFunc(filesIn(flag("corpus"), "*.json"), is),

		"a campaign's state":             slices.ContainsFunc(filesIn(flag("state"), campaignFiles), is),
		"a file of the target's command": slices.ContainsFunc(words(slices.Concat(flag("exec"), flag("flags"), flag("emulator"))), is),

		"the baseline (to take this run's findings into it, use --accept)": flag("accept") == nil && slices.ContainsFunc(flag("baseline"), is),
	} {
		if isRead {
			return fmt.Errorf("--out %s would overwrite %s: name another file", out, role)
		}
	}
	return nil
}

// words lists all that may be a path in some shell commands.
func words(commands []string) (all []string) {
	for _, line := range commands {
		line = os.ExpandEnv(line)
		quoted, _ := shellquote.Split(line)
		all = slices.Concat(all, quoted, strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \t\n;|&()<>=,'\"`", c) }))
	}
	return all
}

func filesIn(dirs []string, pattern string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if matches, _ := filepath.Match(pattern, strings.ToLower(entry.Name())); matches {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// scansFolderWith reports whether a scan of folder reads file. It passes over text, such as an earlier report, unless it takes all.
func scansFolderWith(folder, file string, takesAll bool) bool {
	path, _ := filepath.EvalSymlinks(file)
	for dir, _ := filepath.Abs(path); !safefile.Same(dir, folder); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	in, err := os.Open(file)
	if err != nil {
		return false
	}
	defer in.Close()
	head, _ := io.ReadAll(io.LimitReader(in, 4096))
	return takesAll || bytes.IndexByte(head, 0) >= 0 || bytes.HasPrefix(head, []byte("!<"))
}

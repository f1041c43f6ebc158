package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nopdiff/nopdiff/internal/safefile"
)

// readsArguments marks a command whose arguments are files.
var readsArguments = map[string]string{"reads": "arguments"}

// refuseOverwrite fails if --out is a file that the command reads, under any name.
func refuseOverwrite(cmd *cobra.Command, args []string) error {
	values := func(name string) []string {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || !flag.Changed {
			return nil
		} else if list, ok := flag.Value.(pflag.SliceValue); ok {
			return list.GetSlice()
		}
		return []string{flag.Value.String()}
	}
	for _, out := range values("out") {
		info, err := os.Stat(out)
		isSaved, _ := filepath.Match("campaign-*", filepath.Base(out))
		for _, state := range values("state") {
			if isSaved && safefile.Same(filepath.Dir(out), state) {
				return fmt.Errorf("--out %s is where --state saves a campaign: name another file", out)
			}
		}
		if err != nil || !info.Mode().IsRegular() || out == "-" {
			continue
		}
		for role, paths := range inputs(cmd, args, values) {
			for _, path := range paths {
				if safefile.Same(path, out) || role == "an input" && scansFolderWith(path, out, values("raw") != nil || values("hex") != nil) {
					return fmt.Errorf("--out %s would overwrite %s: name another file", out, role)
				}
			}
		}
	}
	return nil
}

// inputs lists the files that a command may read, by their role.
func inputs(cmd *cobra.Command, args []string, values func(flag string) []string) map[string][]string {
	const baseline = "the baseline (to take this run's findings into it, use --accept)"
	all := map[string][]string{"the known list": values("known"), "the assembler": values("tool"), "diffrun itself": {os.Args[0]}}
	if values("accept") == nil {
		all[baseline] = values("baseline")
	}
	for _, arg := range args {
		if arg == "-" {
			all["standard input"] = []string{"/dev/stdin"}
		} else if cmd.Annotations["reads"] != "" {
			all["an input"] = append(all["an input"], arg)
		}
	}
	for role, flags := range map[string][]string{"a file of the target's command": {"exec", "flags", "emulator"}, "an oracle": {"oracles"}} {
		for _, flag := range flags {
			line := os.ExpandEnv(strings.Join(values(flag), " "))
			words, _ := shellquote.Split(line)
			all[role] = slices.Concat(all[role], words, strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \t\n;|&()<>=,'\"`", c) }))
		}
	}
	for role, folder := range map[string]struct{ flag, pattern string }{"the corpus": {"corpus", "*.json"}, "a campaign's state": {"state", "campaign-*"}} {
		for _, dir := range values(folder.flag) {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if matches, _ := filepath.Match(folder.pattern, strings.ToLower(entry.Name())); matches {
					all[role] = append(all[role], filepath.Join(dir, entry.Name()))
				}
			}
		}
	}
	return all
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

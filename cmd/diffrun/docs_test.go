//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	goBlock      = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	localLink    = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
	// Figures and versions in sample output vary with the machine.
	varying = regexp.MustCompile(`\b\d[\d,.]*\b|\s+`)
)

func manual(t *testing.T) map[string]string {
	files, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, file := range append(files, "../../README.md") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pages[file] = string(text)
	}
	return pages
}

// TestManualCommands runs the console blocks of each page in a folder of its own,
// which links to the repository's files. Each line of output that a page shows,
// but for "...", must appear in that order.
func TestManualCommands(t *testing.T) {
	entries, _ := filepath.Glob("../../[^.]*")
	for file, text := range manual(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, entry := range entries {
				target, _ := filepath.Abs(entry)
				if err := os.Symlink(target, filepath.Join(dir, filepath.Base(entry))); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
				for _, step := range prompt.Split(strings.ReplaceAll(block[1], "\\\n", ""), -1)[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					runAsShown(t, dir, command, shown)
				}
			}
		})
	}
}

func runAsShown(t *testing.T, dir, command, shown string) {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil && shown == "" {
		t.Errorf("%s: %v\n%s", command, err, output)
	}
	rest := varying.ReplaceAllString(string(output), "")
	for line := range strings.Lines(shown) {
		for piece := range strings.SplitSeq(line, "...") {
			var found bool
			if _, rest, found = strings.Cut(rest, varying.ReplaceAllString(piece, "")); !found {
				t.Errorf("%s: the manual shows\n%sbut the output is\n%s", command, line, output)
				return
			}
		}
	}
}

// TestManualGo runs each whole program, and finds each other Go block in a test, which runs it.
func TestManualGo(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	tests, err := exec.Command("find", "../../encoder", "../../corpus", "../../fuzz", "-name", "*_test.go", "-exec", "cat", "{}", "+").Output()
	if err != nil {
		t.Fatal(err)
	}
	for file, text := range manual(t) {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(block[1], "package main") {
				if !strings.Contains(squeeze(string(tests)), squeeze(block[1])) {
					t.Errorf("%s: no test has\n%s", file, block[1])
				}
				continue
			}
			program := filepath.Join(t.TempDir(), "main.go")
			if err := os.WriteFile(program, []byte(block[1]), 0o666); err != nil {
				t.Fatal(err)
			}
			if output, err := exec.Command("go", "run", program).CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", file, err, output)
			}
		}
	}
}

func TestManualLinks(t *testing.T) {
	pages := manual(t)
	for file, text := range pages {
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(file), link[1])); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
		if name := strings.TrimPrefix(file, "../../"); name != "README.md" && !strings.Contains(pages["../../README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

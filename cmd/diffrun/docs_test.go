//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
)

var (
	consoleBlock  = regexp.MustCompile("(?ms)^```(?:console(?: while=(\\S+))?|\\w+ file=(\\S+))\n(.*?)^```")
	shellBlock    = regexp.MustCompile("(?ms)^```(?:sh|bash|shell)\n(.*?)^```")
	inlineUse     = regexp.MustCompile("(?m)(?:`|^)(diffrun [^`\n]+)(?:`|$)")
	inlineMake    = regexp.MustCompile("`make ([^`\n]+)`")
	builtInUse    = regexp.MustCompile(`^diffrun (check|fuzz) [a-z]\S*(?: --time \w+)?$`)
	pythonBlock   = regexp.MustCompile("(?ms)^```python\n(.*?)^```")
	heading       = regexp.MustCompile(`(?m)^#+ (.*)`)
	goBlock       = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	prompt        = regexp.MustCompile(`(?m)^\$ `)
	localLink     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	releaseNumber = regexp.MustCompile(` \d+(\.\d+)+\b`)
	anchorOf      = strings.NewReplacer(" ", "-", "`", "", ",", "", "?", "")
	// Figures and versions in sample output vary with the machine.
	varying = regexp.MustCompile(`\b\d[\d,.]*\b|\s+`)
)

const faultsPage = "../../docs/faults.md"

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

// shipped lists the files and folders of an archive.
func shipped(t *testing.T) []string {
	names, err := os.ReadFile("../../ci/dist.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(names))
}

// TestManualCommands runs the console blocks of each page in a folder of its own, which has only what an
// archive has. Each line of output that a page shows, but for "...", must appear in that order.
// A block marked while=WORD shows another tool's fault. Only a release other than the pinned one may have lost it, and with it that word.
// A block marked file=NAME is a file that the reader is to save.
func TestManualCommands(t *testing.T) {
	for file, text := range manual(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, name := range shipped(t) {
				target, _ := filepath.Abs("../../" + name)
				link := filepath.Join(dir, name)
				_, err := os.Stat(target)
				if err = errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(target, link)); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
				while, name, body := block[1], block[2], block[3]
				if name != "" {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(body), 0o666); err != nil {
						t.Fatal(err)
					}
					continue
				}
				for _, step := range prompt.Split(strings.ReplaceAll(body, "\\\n", ""), -1)[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					output := runShell(t, dir, command, strings.Contains(shown, "FAIL") || while != "")
					if strings.Contains(output, while) || isPinned(shown, output) {
						compareShown(t, command, shown, output)
					}
				}
			}
		})
	}
}

// isPinned reports whether a command met the release of a tool that the manual shows. Where that names none, it is Debian 12's.
func isPinned(shown, output string) bool {
	if release := releaseNumber.FindString(shown); release != "" {
		return slices.Contains(releaseNumber.FindAllString(output, -1), release)
	}
	debian, _ := os.ReadFile("/etc/debian_version")
	return strings.HasPrefix(string(debian), "12")
}

func TestOnlyAnotherReleaseMayLoseAFault(t *testing.T) {
	const shown = "Checked gas 2.40, 64-bit\nFAIL: 1 finding"
	if !isPinned(shown, "Checked gas 2.40, 64-bit\nOK") || isPinned(shown, "Checked gas 2.40.1, 64-bit\nOK") {
		t.Error("the releases are confused")
	}
}

// TestManualShellBlocks runs the blocks that need a clone. What would install packages, change
// the clone or start these tests again is a dry run, and go mod works on a module of its own.
func TestManualShellBlocks(t *testing.T) {
	const guards = `set -e
make() { command make -n "$@"; }
go() {
	case "$*" in
	"mod "*) (cd "$module" && command go mod init example.com/mine && command go "$@") ;;
	"generate "* | "run "* | "test -C examples/"*) GOFLAGS=-n command go "$@" ;;
	*) command go "$@" ;;
	esac
}
`
	for file, text := range manual(t) {
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				runShell(t, "../..", "module="+shellquote.Join(t.TempDir())+"\n"+guards+block[1], false)
			})
		}
	}
}

// TestManualInlineCommands takes the commands in sentences and in text blocks.
func TestManualInlineCommands(t *testing.T) {
	for file, text := range manual(t) {
		if file == faultsPage {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			for _, use := range inlineUse.FindAllStringSubmatch(consoleBlock.ReplaceAllString(text, ""), -1) {
				runShell(t, t.TempDir(), cheapForm(use[1]), false)
			}
			for _, use := range inlineMake.FindAllStringSubmatch(text, -1) {
				runShell(t, "../..", "make -n "+use[1], false)
			}
		})
	}
}

// cheapForm cuts a check or a campaign of a built-in target down to a request or a few. Any other command may
// name files that only the reader has, or lack its operands, so its name and flags must only exist.
func cheapForm(command string) string {
	switch use := builtInUse.FindStringSubmatch(command); {
	case use == nil:
		return command + " --help"
	case use[1] == "check":
		return command + " --oracles model --request 'layout 32 0 op:fc'"
	}
	return command + " --oracles model --mode 64 --cases 1"
}

func TestManualFaults(t *testing.T) {
	t.Parallel()
	reproduceFaults(t)
}

// reproduceFaults runs each command of the list of faults. It must fail if the installed release
// is named before the command, and pass if that is named after it. Of other releases nothing is claimed.
func reproduceFaults(t *testing.T) {
	for line := range strings.Lines(manual(t)[faultsPage]) {
		use := inlineUse.FindStringSubmatch(line)
		if use == nil {
			continue
		}
		before, after, _ := strings.Cut(line, use[0])
		output, err := exec.Command("bash", "-c", use[1]+" --oracles model").CombinedOutput()
		releases := releaseNumber.FindAllString(string(output), -1)
		isNamedIn := func(text string) bool { return slices.Contains(releaseNumber.FindAllString(text, -1), releases[0]) }
		switch {
		case len(releases) == 0:
			t.Errorf("%s checks no tool:\n%s", use[1], output)
		case isNamedIn(before) && (err == nil || statusOf(err) != 1):
			t.Errorf("%s no longer finds its fault:\n%s", use[1], output)
		case isNamedIn(after) && err != nil:
			t.Errorf("%s fails on a release that is said to be right:\n%s", use[1], output)
		}
	}
}

// runShell requires exit status 0, or 1 if there may be findings.
func runShell(t *testing.T, dir, command string, findings bool) string {
	cmd := exec.Command("bash", "-c", command)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "ASAN_OPTIONS=symbolize=0") // To name the frames of each crash takes five times as long as the rest.
	output, err := cmd.CombinedOutput()
	if err != nil && (!findings || statusOf(err) != 1) {
		t.Errorf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func compareShown(t *testing.T, command, shown, output string) {
	rest := varying.ReplaceAllString(output, "")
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

// TestManualGo runs each whole program, and finds each other Go block in the sources, which the tests run.
func TestManualGo(t *testing.T) {
	sources, err := exec.Command("find", "../../encoder", "../../corpus", "../../fuzz", "../../internal/layout", "-name", "*.go", "-exec", "cat", "{}", "+").Output()
	if err != nil {
		t.Fatal(err)
	}
	for file, text := range manual(t) {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(block[1], "package main") {
				if !strings.Contains(squeeze(string(sources)), squeeze(block[1])) {
					t.Errorf("%s: no source file has\n%s", file, block[1])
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

func TestManualPythonIsQuoted(t *testing.T) {
	sources, err := exec.Command("sh", "-c", "cat ../../adapters/*.py").Output()
	if err != nil {
		t.Fatal(err)
	}
	for file, text := range manual(t) {
		for _, block := range pythonBlock.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(squeeze(string(sources)), squeeze(block[1])) {
				t.Errorf("%s: no adapter has\n%s", file, block[1])
			}
		}
	}
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestManualLinks(t *testing.T) {
	pages := manual(t)
	for file, text := range pages {
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			target := file
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(file), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", file, err)
			}
			if !slices.ContainsFunc(shipped(t), func(name string) bool { return strings.HasPrefix(target+"/", "../../"+name+"/") }) {
				t.Errorf("%s: an archive lacks %s", file, target)
			}
			if link[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return anchorOf.Replace(strings.ToLower(h[1])) == link[2]
			}) {
				t.Errorf("%s: %s has no heading %s", file, target, link[2])
			}
		}
		if name := strings.TrimPrefix(file, "../../"); name != "README.md" && !strings.Contains(pages["../../README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

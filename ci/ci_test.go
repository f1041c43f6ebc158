//go:build linux

package ci

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

// A shell runs commands in a folder.
type shell struct {
	*testing.T
	dir string
	env []string
}

func (s shell) run(status int, want string, args ...string) {
	s.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), s.env...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !bytes.Contains(output, []byte(want)) {
		s.Fatalf("%q: %v; want exit %d and %q in:\n%s", args, err, status, want, output)
	}
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s shell) read(path string) string {
	s.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		s.Fatal(err)
	}
	return string(data)
}

func (s shell) write(path, text string) {
	s.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		s.Fatal(err)
	}
}

// zeros is an encoder that pads with zeros. GNU parallel would expand its {} if it saw them.
const zeros = `awk '{} $2 == "nop" && $4 == 2 {print $1, "0000"; next} $2 == "nop" && $4 == 1 {print $1, "90"; next} {print $1, "skip"}'`

func TestShardsMergeToTheWholeReport(t *testing.T) {
	testenv.Tool(t, "parallel")
	dir := t.TempDir()
	diffrun := filepath.Join(dir, "diffrun")
	sh := shell{t, "..", []string{"DIFFRUN=" + diffrun, "PARALLEL_HOME=" + t.TempDir()}}
	sh.run(0, "", "go", "build", "-ldflags=-s", "-o", diffrun, "./cmd/diffrun")
	shard := func(job string, i int) string { return filepath.Join(dir, job, fmt.Sprintf("shard-%d.json", i)) }

	for name, job := range map[string]struct {
		status int
		shards string
		args   []string
	}{
		"sweep":        {0, "8", []string{"sweep", "--prefixes", "1"}},
		"fuzz":         {0, "8", []string{"fuzz", "--cases", "100000", "--seed", "7"}},
		"fuzz-encoder": {0, "3", []string{"fuzz", "reference/v8", "--cases", "20000"}},
		"check":        {0, "3", []string{"check", "reference/llvm15"}},
		"findings":     {1, "8", []string{"check", "--ops", "nop", "--exec", zeros}},
	} {
		args, whole := append(job.args, "--oracles", "model,x86asm"), filepath.Join(dir, name+".json")
		sh.run(job.status, "", slices.Concat([]string{diffrun}, args, []string{"--out", whole})...)
		sh.run(job.status, "", append([]string{"ci/shards", job.shards, filepath.Join(dir, name)}, args...)...)
		if sh.read(filepath.Join(dir, name, "report.json")) != sh.read(whole) {
			t.Errorf("%s: the merged report differs from the unsharded one", name)
		}
	}

	seven := []string{diffrun, "merge"}
	for i := range 7 {
		seven = append(seven, shard("sweep", i))
	}
	sh.run(2, "missing", seven...)
	sh.run(2, "3/8", append(seven, shard("sweep", 7), shard("sweep", 3))...)
	sh.run(2, "does not match", append(seven, shard("fuzz", 7))...)
	sh.run(2, "could not do its job", "ci/shards", "8", filepath.Join(dir, "sweep"), "sweep", "--no-such-flag")

	t.Run("kubernetes", func(t *testing.T) {
		command := regexp.MustCompile(`(?m)- (diffrun sweep .*)$`).FindStringSubmatch(sh.read("kubernetes.yaml"))[1]
		command = regexp.MustCompile(`--prefixes \d --oracles \S+`).ReplaceAllString(command, "--prefixes 1 --oracles model,x86asm")
		pod := shell{t, dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "SHARDS=8", "JOB_COMPLETION_INDEX=7", "REPORTS=" + dir}}
		pod.run(0, "", "sh", "-c", command)
		if got := pod.read(shard("", 7)); !strings.Contains(got, `"index": 7`) {
			t.Errorf("the pod wrote %.300s", got)
		}
	})
}

func TestAction(t *testing.T) {
	script, _ := filepath.Abs("action")
	dir := t.TempDir()
	summary, outputs := filepath.Join(dir, "summary"), filepath.Join(dir, "outputs")
	sh := shell{t, dir, []string{"RUNNER_TEMP=" + dir, "GITHUB_STEP_SUMMARY=" + summary, "GITHUB_OUTPUT=" + outputs, "NOPDIFF_OPS=nop", "NOPDIFF_ORACLES=model"}}

	sh.with("NOPDIFF_EXEC="+zeros).run(1, "no-effect", script)
	if got := sh.read(summary); !strings.Contains(got, "no-effect") {
		t.Errorf("the summary is %q", got)
	}
	report := strings.TrimSpace(strings.TrimPrefix(sh.read(outputs), "report="))
	sh.with("NOPDIFF_EXEC="+zeros, "NOPDIFF_BASELINE="+report).run(0, "", script)
	sh.with("NOPDIFF_TARGETS=reference/v8\nreference/intel ").run(0, "reference/intel", script)
	fuzzing := sh.with("NOPDIFF_FUZZ_TIME=1ms", "NOPDIFF_STATE="+dir+"/state", "NOPDIFF_MODE=64", "NOPDIFF_TARGETS=reference/v8")
	fuzzing.run(0, "", script)
	if saved, _ := filepath.Glob(dir + "/state/campaign-*.json"); len(saved) != 1 || !strings.Contains(sh.read(outputs), "fuzz-report=") {
		t.Errorf("the campaign's state is %q", saved)
	}
	sh.with("NOPDIFF_TARGETS=reference/single", "NOPDIFF_MODE=64", "NOPDIFF_FAIL_ON=many-instructions").run(1, "many-instructions", script)
	sh.with("NOPDIFF_TARGETS=reference", "NOPDIFF_MODE=$(echo 64)").run(2, "$(echo 64)", script)
}

func TestFuzzRefusesWhatItCannotDo(t *testing.T) {
	sh := shell{t, "..", []string{"FUZZ_DIR=" + t.TempDir(), "FUZZ_PACKAGES=./fuzz"}}
	sh.run(2, "no fuzz target", "ci/fuzz", "FuzzNothing")
	sh.with("FUZZ_EXECS=10s").run(2, "whole number", "ci/fuzz")
}

// A planted fault is found, becomes a vector, and fails replay until it is fixed.
func TestTheWholeRound(t *testing.T) {
	// Go compiles a copy of a package anew. So the round works in a module that has copies only
	// of what it runs and writes, and takes the rest from the real tree, with overlays for what changes.
	const module = "github.com/nopdiff/nopdiff"
	root, _ := filepath.Abs("..")
	dir := t.TempDir()
	shell{t, root, nil}.run(0, "", "cp", "-R", "go.mod", "go.sum", "ci", "cmd", "fuzz", "corpus/vectors", dir)
	sh := shell{t, dir, []string{"FUZZ_EXECS=500000", "FUZZ_PACKAGES=./fuzz", "FUZZ_DIR=.fuzz", "FUZZ_VECTORS=vectors"}}
	sh.run(0, "", "go", "mod", "edit", "-module="+module+"/round", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)
	replay := []string{"go", "run", "./cmd/diffrun", "corpus", "replay", "reference/v8", "--oracles", "model"}

	source := filepath.Join(root, "encoder/align.go")
	right := sh.read(source)
	wrong := regexp.MustCompile(`\) AppendAlign\(.*\{`).ReplaceAllString(right, "$0 if int64(pos)>>54 > 0 { pos++ }") // where no seed is
	if wrong == right {
		t.Fatal("there is no AppendAlign to break")
	}
	changes := map[string]string{source: wrong}
	changed := func() shell { return sh.with("GOFLAGS=" + testenv.Overlay(t, changes)) }
	changed().run(0, "", replay...)
	changed().run(1, "1 added", "ci/fuzz", "FuzzAlign")

	vectors, _ := filepath.Glob(filepath.Join(dir, "vectors", "*"))
	for _, file := range vectors {
		changes[filepath.Join(root, "corpus/vectors", filepath.Base(file))] = sh.read(file)
	}
	changed().run(1, "align 64 2 ", replay...) // shrunk to the least boundary
	delete(changes, source)
	changed().run(0, "", replay...)
	changed().with("FUZZ_EXECS=500").run(0, "ok    ./fuzz FuzzAlign", "ci/fuzz", "FuzzAlign")
}

func TestAParsersCrasherStaysAsASeed(t *testing.T) {
	dir := t.TempDir()
	shell{t, "..", nil}.run(0, "", "cp", "-R", "ci", dir)
	sh := shell{t, dir, []string{"FUZZ_EXECS=100000", "FUZZ_PACKAGES=.", "FUZZ_DIR=.fuzz"}}
	sh.write(filepath.Join(dir, "go.mod"), "module parser.example\ngo 1.26\n")
	sh.write(filepath.Join(dir, "parser_test.go"), `package parser
import "testing"
func FuzzCrashes(f *testing.F) { f.Fuzz(func(_ *testing.T, data []byte) { _ = [3]int{}[len(data)] }) }
`)
	sh.run(1, "commit ./testdata/fuzz/FuzzCrashes/", "ci/fuzz")
	sh.run(1, "a seed fails", "ci/fuzz")
}

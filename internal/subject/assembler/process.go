package assembler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/oracle"
)

const (
	maxOutputFile = 256 << 20
	maxMessages   = 64 << 10 // kept of what a tool prints
	messageLines  = 6        // shown of that
)

// A failure is a tool's refusal of a source file, or its crash or hang on it.
type failure struct {
	status layout.Status
	text   string
}

// Only these messages excuse a tool from a directive or a mode. Any other failure is reported.
var (
	unknownDirective = regexp.MustCompile(`(?i)(unknown|unrecognized) (pseudo-op|(assembler )?directive|opcode|instruction)`)
	wrongMode        = regexp.MustCompile(`(?i)\b(16|32|64)[- ]?bit|support for|could not run`)
	panicked         = regexp.MustCompile(`(?i)^exit status ([^1]|1\d)|panic|internal (compiler )?error|assert|traceback|sanitizer`)
)

// says reports whether the tool refused a file in good order, for this reason.
func (f *failure) says(reason *regexp.Regexp) bool {
	return f.status == layout.Error && reason.MatchString(f.text) && !panicked.MatchString(f.text)
}

// head keeps the start of what is written to it, which is where assemblers give the cause.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxMessages-len(*h))]...)
	return len(p), nil
}

// execute runs a command, and returns what it printed. An error means that it could not be run.
func execute(ctx context.Context, cmd *exec.Cmd, timeout time.Duration) (string, *failure, error) {
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	var printed head
	cmd.Stdout, cmd.Stderr = &printed, &printed
	process, err := proc.Start(cmd)
	if err != nil {
		return "", nil, err
	}
	hung := false
	select {
	case <-process.Done():
	case <-ctx.Done():
	case <-time.After(timeout):
		hung = true
	}
	status := process.Stop()
	text := string(printed)
	switch {
	case ctx.Err() != nil:
		return "", nil, ctx.Err()
	case hung:
		return text, failed(layout.Hang, fmt.Sprintf("no result in %v", timeout), text), nil
	case status.Signaled():
		return text, failed(layout.Crash, status.String(), text), nil
	case status != 0:
		return text, failed(layout.Error, status.String(), text), nil
	}
	return text, nil, nil
}

func failed(status layout.Status, what, printed string) *failure {
	lines := strings.SplitN(proc.Printable(printed), "\n", messageLines+1)
	message := strings.Join(lines[:min(len(lines), messageLines)], "\n")
	return &failure{status, strings.TrimSpace(fmt.Sprintf("%s\n%.1000s", what, message))}
}

// commandLine returns the settings of the environment, and the program with its arguments.
func (a *assembler) commandLine(mode oracle.Mode, in, out string, moreFlags ...string) (settings, argv []string) {
	words := a.command(mode, slices.Concat(a.flags, a.variant.flags, moreFlags), in, out)
	n := 0
	for n < len(words) && isSetting(words[n]) {
		n++
	}
	return words[:n], append([]string{a.program}, words[n:]...)
}

// assemble runs the tool on one file of cases.
func (a *assembler) assemble(ctx context.Context, s setting, cases []layout.Request, timeout time.Duration) ([]layout.Reply, *failure, error) {
	source, after := a.write(s, cases)
	output, fail, err := a.build(ctx, source, timeout, func(dir string) *exec.Cmd {
		settings, argv := a.commandLine(s.mode, filepath.Join(dir, a.syntax.source), filepath.Join(dir, a.syntax.output))
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = append(os.Environ(), settings...)
		return cmd
	})
	if fail != nil || err != nil {
		return nil, fail, err
	}
	replies, fail := read(output, s.mode, cases, after)
	return replies, fail, nil
}

// build puts source in a new directory, runs a command, and returns the output file.
func (a *assembler) build(ctx context.Context, source []byte, timeout time.Duration, command func(dir string) *exec.Cmd) ([]byte, *failure, error) {
	dir, err := os.MkdirTemp("", "nopdiff-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, a.syntax.source), source, 0o600); err != nil {
		return nil, nil, err
	}
	printed, fail, err := execute(ctx, command(dir), timeout)
	if err != nil {
		return nil, nil, err
	}
	path := filepath.Join(dir, a.syntax.output)
	info, err := os.Stat(path)
	switch {
	case fail != nil:
	case a.refusal != nil && a.refusal.MatchString(printed):
		fail = failed(layout.Error, "it ignores a flag", printed)
	case errors.Is(err, os.ErrNotExist):
		fail = failed(layout.Error, "it wrote no output file", printed)
	case err == nil && info.Size() > maxOutputFile:
		fail = failed(layout.Error, fmt.Sprintf("it wrote over %d MiB", maxOutputFile>>20), printed)
	default:
		output, err := os.ReadFile(path)
		return output, nil, err
	}
	// The same job must give the same report.
	fail.text = strings.ReplaceAll(fail.text, dir+string(filepath.Separator), "")
	return nil, fail, nil
}

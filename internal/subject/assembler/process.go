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
)

const (
	maxOutputFile = 256 << 20
	messageLines  = 6 // shown of what a tool prints
)

// A failure is a tool's refusal of a source file, or its crash or hang on it: the reply to a case that causes it.
type failure layout.Reply

// Only these messages excuse a tool from a directive or a mode. Any other failure is reported.
var (
	unknownDirective = regexp.MustCompile(`(?i)(unknown|unrecognized) (pseudo-op|(assembler )?directive|opcode|instruction)`)
	wrongMode        = regexp.MustCompile(`(?i)\b(16|32|64)[- ]?bit|support for|could not run`)
	panicked         = regexp.MustCompile(`^exit status ([^1]|1\d)|` + internalError.String())
	internalError    = regexp.MustCompile(`(?i)panic|internal (compiler )?error|assert|traceback|sanitizer`)
)

// says reports whether the tool refused a file in good order, for this reason.
func (f *failure) says(reason *regexp.Regexp) bool {
	return f != nil && f.Status == layout.Error && reason.MatchString(f.Text) && !panicked.MatchString(f.Text)
}

func failed(status layout.Status, what, printed string) *failure {
	lines := strings.SplitN(proc.Printable(printed), "\n", messageLines+1)
	message := strings.Join(lines[:min(len(lines), messageLines)], "\n")
	return &failure{Status: status, Text: strings.TrimSpace(fmt.Sprintf("%s\n%.1000s", what, message))}
}

func (a *assembler) allFlags() []string { return slices.Concat(a.flags, a.variant.flags) }

// commandLine returns the settings of the environment, and the program with its arguments.
func (a *assembler) commandLine(s setting, in, out string, moreFlags ...string) (settings, argv []string) {
	if s.refers {
		moreFlags = slices.Concat(a.linkFlags, moreFlags)
	}
	if a.variant.format != nil {
		moreFlags = append(moreFlags, a.variant.format.flag(s.mode))
	}
	words := a.command(s.mode, append(a.allFlags(), moreFlags...), in, out)
	n := 0
	for n < len(words) && isSetting(words[n]) {
		n++
	}
	return words[:n], append([]string{a.program}, words[n:]...)
}

// An outcome is what one run of the tool gave.
type outcome struct {
	proc.Life[layout.Reply]
	fail           *failure
	source, output []byte
	printed        string
}

// assembleOnce runs the tool on one file of cases. If it fails, no case has an answer.
func (a *assembler) assembleOnce(ctx context.Context, s setting, cases []*entry, patience time.Duration) (outcome, error) {
	o, err := a.build(ctx, a.write(s, cases), proc.Watch{Patience: patience, Childless: a.isUsual}, func(dir string) *exec.Cmd {
		settings, argv := a.commandLine(s, filepath.Join(dir, a.syntax.source), filepath.Join(dir, a.syntax.output))
		argv = a.shortcut(argv)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = append(os.Environ(), settings...)
		return cmd
	})
	var replies []layout.Reply
	if o.fail == nil && err == nil {
		replies, o.fail = read(o.output, s.mode, cases)
	}
	o.Answers = make([]*layout.Reply, len(cases))
	for i := range replies {
		o.Answers[i] = &replies[i]
	}
	return o, err
}

// build puts source in a new directory, runs a command, and reads the output file.
func (a *assembler) build(ctx context.Context, source []byte, watch proc.Watch, command func(dir string) *exec.Cmd) (outcome, error) {
	o := outcome{source: source}
	dir, err := os.MkdirTemp("", "nopdiff-")
	if err != nil {
		return o, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, a.syntax.source), source, 0o600); err != nil {
		return o, err
	}
	o.printed, o.End, err = proc.RunTool(ctx, command(dir), watch)
	o.printed = strings.ReplaceAll(o.printed, dir+string(filepath.Separator), "") // the same job must give the same report
	path := filepath.Join(dir, a.syntax.output)
	switch info, statErr := os.Stat(path); {
	case err != nil:
	case o.Silent:
		o.fail = failed(layout.Hang, fmt.Sprintf("no result in %v", a.timeout), o.printed)
	case o.Status.Signaled():
		o.fail = failed(layout.Crash, o.Status.String(), o.printed)
	case o.Status != 0:
		o.fail = failed(layout.Error, o.Status.String(), o.printed)
	case a.refusal != nil && a.refusal.MatchString(o.printed):
		o.fail = failed(layout.Error, "it ignores a flag", o.printed)
	case errors.Is(statErr, os.ErrNotExist):
		o.fail = failed(layout.Error, "it wrote no output file", o.printed)
	case statErr == nil && info.Size() > maxOutputFile:
		o.fail = failed(layout.Error, fmt.Sprintf("it wrote over %d MiB", maxOutputFile>>20), o.printed)
	default:
		o.output, err = os.ReadFile(path)
	}
	a.work.Add(int64(o.Work))
	if err == nil {
		err = o.machineFault(dir)
	}
	return o, err
}

// cannotWrite matches a tool that could not write its output, and may not say why.
var cannotWrite = regexp.MustCompile(`(?i)writ(e|ing)|clos(e|ing)`)

// machineFault returns an error if the outcome of a run in a folder may be the machine's doing.
// Some tools leave a short file on a full disk and exit with 0, so it also tests that the folder has room.
func (o *outcome) machineFault(dir string) error {
	room := 4 << 10
	if o.fail != nil {
		if err := proc.MachineFault(o.Status.String() + "\n" + o.printed); err != nil {
			return err
		}
		if cannotWrite.MatchString(o.fail.Text) { // it may have removed what it wrote
			room = 2 * maxBytes
		}
	}
	return os.WriteFile(filepath.Join(dir, "room"), make([]byte, room), 0o600)
}

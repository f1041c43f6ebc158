package linker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/oracle"
)

// The names of the files of one link.
const (
	sourceFile    = "case.s"
	objectFile    = "case.o"
	outputFile    = "case"
	librarySource = "lib.s"
	libraryObject = "lib.o"
	libraryFile   = "lib.so"
)

const (
	maxOutputFile = 256 << 20
	maxMessages   = 4 << 20 // kept of what a tool prints
)

// A folder holds the files of one link. The tools run in the user's folder, where the paths in their flags have a meaning.
// The empty folder gives the commands of a demonstration.
type folder string

func newFolder() (folder, error) {
	dir, err := os.MkdirTemp("", "nopdiff-")
	return folder(dir), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) remove() { _ = os.RemoveAll(string(f)) } // a leftover harms no result

func emulation(mode oracle.Mode) []string {
	if mode == oracle.Mode32 {
		return []string{"-m", "elf_i386"}
	}
	return []string{"-m", "elf_x86_64"}
}

func (l *linker) linkCommand(f folder, s setting, withLibrary bool, more ...string) []string {
	inputs := []string{f.path(objectFile)}
	if withLibrary {
		inputs = append(inputs, f.path(libraryFile))
	}
	return slices.Concat([]string{l.program}, emulation(s.mode), productFlags[s.product], more, l.flags, inputs, []string{"-o", f.path(outputFile)})
}

// libraryCommand names the library, or the folder's name would be in what is linked with it.
func (l *linker) libraryCommand(f folder, mode oracle.Mode, more ...string) []string {
	return slices.Concat([]string{l.program}, emulation(mode), more, []string{"-shared", "-soname", libraryFile, f.path(libraryObject), "-o", f.path(libraryFile)})
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxMessages-len(*h))]...)
	return len(p), nil
}

// execute returns what a command printed. An error means that it could not be run.
func execute(ctx context.Context, argv []string, patience time.Duration) (string, proc.End, error) {
	var printed head
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = &printed, &printed
	end, err := proc.Run(ctx, proc.InCLocale(cmd), proc.Watch{Patience: patience})
	return string(printed), end, err
}

// A step is one run of a tool.
type step struct {
	proc.End
	fault   proc.Fault
	ending  string // how it failed
	printed string
	output  []byte
}

// words gives the ending and the first lines of a message.
func (s *step) words(printed string) string {
	const shown = 6
	lines := strings.SplitN(proc.Printable(printed), "\n", shown+1)
	return strings.TrimSpace(fmt.Sprintf("%s\n%.1000s", s.ending, strings.Join(lines[:min(len(lines), shown)], "\n")))
}

// run runs a command that must write a file.
func (l *linker) run(ctx context.Context, f folder, argv []string, output string, patience time.Duration) (s step, err error) {
	if err := os.RemoveAll(f.path(output)); err != nil { // of an earlier run
		return s, err
	}
	if s.printed, s.End, err = execute(ctx, argv, patience); err != nil {
		return s, err
	}
	s.printed = strings.ReplaceAll(s.printed, string(f)+string(filepath.Separator), "") // the same job must give the same report
	switch info, statErr := os.Stat(f.path(output)); {
	case s.Silent:
		s.fault, s.ending = proc.Hangs, fmt.Sprintf("no result in %v", l.timeout)
	case s.Status.Signaled():
		s.fault, s.ending = proc.Dies, s.Status.String()
	case s.Status != 0:
		s.fault, s.ending = proc.Refuses, s.Status.String()
	case errors.Is(statErr, os.ErrNotExist):
		s.fault, s.ending = proc.Dies, "it wrote no output file"
	case statErr == nil && info.Size() > maxOutputFile:
		s.fault, s.ending = proc.Dies, fmt.Sprintf("it wrote over %d MiB", maxOutputFile>>20)
	default:
		s.output, err = os.ReadFile(f.path(output))
	}
	return s, err
}

func (l *linker) assemble(ctx context.Context, f folder, mode oracle.Mode, source, in, out string) (step, error) {
	if err := os.WriteFile(f.path(in), []byte(source), 0o600); err != nil {
		return step{}, err
	}
	return l.run(ctx, f, l.maker.Command(mode, f.path(in), f.path(out)), out, l.timeout)
}

// mustAssemble is for source that the assembler is known to take. It is not the subject, so its failure is no finding.
func (l *linker) mustAssemble(ctx context.Context, f folder, mode oracle.Mode, source, in, out string) ([]byte, error) {
	s, err := l.assemble(ctx, f, mode, source, in, out)
	if err == nil && s.fault != proc.NoFault {
		err = fmt.Errorf("%s cannot make the object file: %s", l.maker.Name(), indented(s.words(s.printed)))
	}
	return s.output, err
}

func indented(words string) string { return strings.ReplaceAll(words, "\n", "\n  ") }

// addLibrary puts the library in a folder. It is made once for each mode.
func (l *linker) addLibrary(ctx context.Context, f folder, mode oracle.Mode) error {
	l.making.Lock()
	defer l.making.Unlock()
	if content := l.libraries[mode]; content != nil {
		return os.WriteFile(f.path(libraryFile), content, 0o600)
	}
	if _, err := l.mustAssemble(ctx, f, mode, everyImport(mode), librarySource, libraryObject); err != nil {
		return err
	}
	s, err := l.run(ctx, f, l.libraryCommand(f, mode, l.always...), libraryFile, l.timeout)
	if err == nil && s.fault != proc.NoFault {
		return fmt.Errorf("it cannot make a shared library of a few symbols: %s", indented(s.words(s.printed)))
	}
	l.libraries[mode] = s.output
	return err
}

package linker

import (
	"context"
	"errors"
	"fmt"
	"os"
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

const maxOutputFile = 256 << 20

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

// execute runs commands one after another until one fails, and returns what they printed. An error means that they could not be run.
// They share one shell, because to start a process safely costs more than a small link does.
func execute(ctx context.Context, patience time.Duration, commands ...[]string) (string, proc.End, error) {
	var lines []string
	for _, argv := range commands {
		words := make([]string, len(argv))
		for i, arg := range argv {
			words[i] = proc.Quote(arg)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return proc.RunTool(ctx, proc.Shell(strings.Join(lines, " && ")), proc.Watch{Patience: patience})
}

// A step is one run of the assembler and the linker.
type step struct {
	proc.End
	fault   proc.Fault
	ending  string // how it failed
	printed string

	object, output []byte // nil if the file was not made
}

// words gives the ending and the first lines of a message.
func (s *step) words(printed string) string {
	const shown = 6
	lines := strings.SplitN(proc.Printable(printed), "\n", shown+1)
	return strings.TrimSpace(fmt.Sprintf("%s\n%.1000s", s.ending, strings.Join(lines[:min(len(lines), shown)], "\n")))
}

// A job is what to assemble, and how to link that.
type job struct {
	mode               oracle.Mode
	source             string
	in, object, output string   // the names of the source, the object and the linked file
	link               []string // or nil
}

func caseJob(mode oracle.Mode, source string, link []string) job {
	return job{mode, source, sourceFile, objectFile, outputFile, link}
}

// run does a job in a folder.
func (l *linker) run(ctx context.Context, f folder, j job, patience time.Duration) (s step, err error) {
	commands := [][]string{l.maker.Command(j.mode, f.path(j.in), f.path(j.object))}
	if j.link != nil {
		commands = append(commands, j.link)
	}
	// An earlier job may have left its files.
	err = errors.Join(os.RemoveAll(f.path(j.object)), os.RemoveAll(f.path(j.output)), os.WriteFile(f.path(j.in), []byte(j.source), 0o600))
	if err != nil {
		return s, err
	}
	if s.printed, s.End, err = execute(ctx, patience, commands...); err != nil {
		return s, err
	}
	s.printed = strings.ReplaceAll(s.printed, string(f)+string(filepath.Separator), "") // the same job must give the same report
	if s.object, err = f.read(j.object); err != nil {
		return s, err
	}
	switch {
	case s.Silent:
		s.fault, s.ending = proc.Hangs, fmt.Sprintf("no result in %v", l.timeout)
	case s.Status.Signaled():
		s.fault, s.ending = proc.Dies, s.Status.String()
	case s.Status != 0:
		s.fault, s.ending = proc.Refuses, s.Status.String()
	default:
		s.output, err = f.read(j.output)
		if s.output == nil {
			s.fault, s.ending = proc.Dies, "it wrote no output file"
		}
	}
	return s, err
}

// link is run for source that the assembler is known to take. That is not the subject, so its failure is no finding.
func (l *linker) link(ctx context.Context, f folder, j job, patience time.Duration) (step, error) {
	s, err := l.run(ctx, f, j, patience)
	if stillAtWork := s.Silent && patience < l.timeout; err == nil && len(s.object) == 0 && !stillAtWork {
		err = fmt.Errorf("%s cannot make the object file: %s", l.maker.Name(), indented(s.words(s.printed)))
	}
	return s, err
}

// read returns nil for a file that is not there.
func (f folder) read(name string) ([]byte, error) {
	switch info, err := os.Stat(f.path(name)); {
	case errors.Is(err, os.ErrNotExist):
		return nil, nil
	case err == nil && info.Size() > maxOutputFile:
		return nil, fmt.Errorf("the file %s has over %d MiB", name, maxOutputFile>>20)
	}
	return os.ReadFile(f.path(name))
}

func indented(words string) string { return strings.ReplaceAll(words, "\n", "\n  ") }

// addLibrary puts the library in a folder. It is made once for each mode.
func (l *linker) addLibrary(ctx context.Context, f folder, mode oracle.Mode) error {
	l.making.Lock()
	defer l.making.Unlock()
	if content := l.libraries[mode]; content != nil {
		return os.WriteFile(f.path(libraryFile), content, 0o600)
	}
	s, err := l.link(ctx, f, job{mode, everyImport(mode), librarySource, libraryObject, libraryFile, l.libraryCommand(f, mode, l.always...)}, l.timeout)
	if err == nil && s.fault != proc.NoFault {
		return fmt.Errorf("it cannot make a shared library of a few symbols: %s", indented(s.words(s.printed)))
	}
	l.libraries[mode] = s.output
	return err
}

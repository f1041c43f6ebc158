// Package assembler asks real assemblers for padding. Each is a driver: a
// description of its syntax and command line, which one runner acts on.
package assembler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// Options say how to run an assembler.
type Options struct {
	Tool    string        // the program, if not the driver's usual one on PATH
	Flags   string        // more arguments, quoted as for a shell
	Timeout time.Duration // for one process, or zero for the default
	Matrix  bool          // go through the tool's CPU and tuning switches
	JCC     bool          // every layout will be held to the JCC erratum

	Maker string // for a linker, the assembler that makes its objects: see OpenMaker
}

// Command returns the program to run, as a name on PATH or an absolute path, and the user's flags for it.
// The program is the usual one unless Tool is set. If it is not there, the error is a MissingError with the name and the way to install it.
func (o Options) Command(name, usual, install string) (program string, flags []string, err error) {
	flags, err = shellquote.Split(o.Flags)
	if err != nil {
		return "", nil, fmt.Errorf("flags %q: %w", o.Flags, err)
	}
	program = cmp.Or(o.Tool, usual)
	if _, err := exec.LookPath(program); err != nil {
		return "", nil, &MissingError{report.Missing{Name: name, Reason: fmt.Sprintf("%s: %v", program, errors.Unwrap(err)), Install: install}}
	}
	if filepath.Base(program) != program {
		program, err = filepath.Abs(program)
	}
	return program, flags, err
}

// A MissingError says that an assembler is not installed.
type MissingError struct {
	Missing report.Missing
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s: %s (to install it: %s)", e.Missing.Name, e.Missing.Reason, e.Missing.Install)
}

// Names returns the name of each driver.
func Names() (names []string) {
	for _, d := range drivers {
		names = append(names, d.name)
	}
	return names
}

// Open returns an assembler, first as it is and then in each of its variants.
// The name of a variant, such as "gas/-mtune=i686", opens only that.
func Open(name string, options Options) ([]subject.Subject, error) {
	driverName, variantName, isVariant := strings.Cut(name, "/")
	i := slices.Index(Names(), driverName)
	if i < 0 {
		return nil, fmt.Errorf("no assembler is called %q: want one of %s", driverName, strings.Join(Names(), ", "))
	}
	t, err := find(drivers[i], options)
	if err != nil {
		return nil, err
	}
	variants := append([]variant{{}}, t.variants...)
	if options.Matrix || isVariant && !isFlag(variantName) {
		variants = append(variants, t.switches...)
		if t.cpus != nil {
			cpus := t.cpus(t.output)
			if len(cpus) == 0 {
				return nil, fmt.Errorf("%s lists no CPUs for --matrix to go through", t.program)
			}
			variants = append(variants, cpus...)
		}
	}
	if isVariant {
		variants, err = pick(variants, variantName)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", driverName, err)
		}
	}
	var subjects []subject.Subject
	for _, v := range variants {
		if v.format != nil && !isVariant && slices.ContainsFunc(t.flags, isTriple) {
			continue // the user has chosen the format
		}
		a := t.in(v)
		a.swept = options.Matrix && !isVariant && v.name != ""
		subjects = append(subjects, a)
	}
	return subjects, nil
}

func pick(variants []variant, name string) ([]variant, error) {
	if isFlag(name) {
		return flagVariants("", name), nil
	}
	var names []string
	for _, v := range variants[1:] {
		if v.name == name {
			return []variant{v}, nil
		}
		names = append(names, v.name)
	}
	if len(names) == 0 || isFlag(names[0]) {
		names = []string{"a flag"}
	}
	return nil, fmt.Errorf("no variant is called %q: want %s", name, strings.Join(names, ", "))
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") || isSetting(word) }

// isSetting reports whether a word has the form NAME=VALUE.
var isSetting = regexp.MustCompile(`^[A-Z][A-Z0-9_]*=`).MatchString

// A tool is an installed assembler.
type tool struct {
	*driver
	program string // a name on PATH, or an absolute path
	isUsual bool   // it is the driver's own program, and no wrapper that --tool names
	flags   []string
	timeout time.Duration
	jcc     bool
	release func() string
	// shortcut returns a quicker command line that does the same, if there is one.
	shortcut func(argv []string) []string
}

func find(d *driver, options Options) (*tool, error) {
	t := &tool{driver: d, jcc: options.JCC, isUsual: options.Tool == "", timeout: cmp.Or(options.Timeout, subject.DefaultTimeout)}
	if options.Tool == "" { // the user's own may be a script that is slow to start
		t.timeout = cmp.Or(options.Timeout, d.defaultTimeout, t.timeout)
	}
	var err error
	t.program, t.flags, err = options.Command(d.name, d.tool, d.install)
	if err != nil {
		return nil, err
	}
	t.shortcut = func(argv []string) []string { return argv }
	if d.newShortcut != nil && options.Tool == "" { // a tool that the user names may do more than pass its arguments on
		t.shortcut = d.newShortcut(t.output)
	}
	t.release = sync.OnceValue(func() string { return proc.VersionIn(t.output(d.version...)) })
	return t, nil
}

// output returns what the tool prints, whatever its exit status.
func (t *tool) output(args ...string) string {
	printed, _, _ := proc.RunTool(context.Background(), exec.Command(t.program, args...), proc.Watch{Patience: t.timeout})
	return printed
}

// An assembler is a tool in one variant.
type assembler struct {
	*tool
	effects
	syntax  *syntax  // for the object format
	lines   [3]lines // by mode
	variant variant
	swept   bool // one of many in a matrix, which the user did not name

	workers   map[oracle.Mode]*subject.Worker
	spellings [3]map[string]string // by mode, the line for the bytes of an instruction, or "" if it has none
	work      atomic.Int64         // the CPU time of all its runs

	mu       sync.Mutex               // guards what follows while they search
	refusals map[oracle.Mode]*failure // nil for a mode that was tried and works
	excuse   string                   // for the last requests that it skipped
}

// in returns the tool in a variant.
func (t *tool) in(v variant) *assembler {
	a := &assembler{tool: t, variant: v, syntax: t.syntax, refusals: map[oracle.Mode]*failure{}, spellings: noSpellings()}
	a.workers = a.newWorkers()
	a.effects = t.effectsOf(a.allFlags())
	a.format = cmp.Or(v.format, a.format)
	if a.format != nil {
		a.syntax = a.format.syntax
	}
	for _, mode := range a.modes {
		a.lines[mode/32] = a.linesIn(mode)
	}
	return a
}

// Diagnosis gives the tool's reason for skipping.
func (a *assembler) Diagnosis() string { return proc.Indented("it refuses the source:", a.excuse) }

func (a *assembler) Name() string {
	if a.variant.name == "" {
		return a.name
	}
	return a.name + "/" + a.variant.name
}

func (a *assembler) Version() string { return a.release() }

func (a *assembler) Takes(r layout.Request) bool {
	switch {
	case !slices.Contains(a.modes, r.Mode) || !slices.Contains(a.contexts, r.Context):
		return false
	case r.Pos > layout.MaxLength && r.Op != layout.Layout: // the same source has been asked at a lower address
		return false
	case a.variant.takes != nil && !a.variant.takes(r):
		return false
	case r.Context == layout.Bundled && a.syntax.bundles == nil:
		return false
	case r.Context == layout.Bundled && isBundle(r.Op) && r.Boundary != layout.BundledSize:
		return false
	case a.swept && a.refuses(r.Mode): // a CPU that has none of the modes asked for must not fail the run
		return false
	}
	if r.Op == layout.Layout { // Ask skips one that has an item which the tool lacks
		return r.Context == layout.Plain
	}
	it := r.Item()
	return a.hasLine(&entry{Request: r}, &it)
}

// refuses leaves an error for Ask to report.
func (a *assembler) refuses(mode oracle.Mode) bool {
	ok, err := a.canDo(context.Background(), mode)
	return !ok && err == nil
}

func isBundle(op layout.Op) bool { return op == layout.Bundle || op == layout.BundleEnd }

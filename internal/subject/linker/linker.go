// Package linker asks real linkers. It has an assembler make an object file of many layouts,
// links that, and reads each layout out of the output, which it never runs.
package linker

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/proc"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/oracle"
)

// Names returns the name of each driver.
func Names() (names []string) {
	for _, d := range drivers {
		names = append(names, d.name)
	}
	return names
}

// Open returns a linker, and with options.Matrix each of its variants. The name of a variant, such as "ld/--no-relax", opens only that.
// If it or its assembler is not installed, the error is an assembler.MissingError.
func Open(name string, options assembler.Options) ([]subject.Subject, error) {
	driverName, variant, isVariant := strings.Cut(name, "/")
	i := slices.Index(Names(), driverName)
	if i < 0 {
		return nil, fmt.Errorf("no linker is called %q: want one of %s", driverName, strings.Join(Names(), ", "))
	}
	t, err := find(drivers[i], options)
	if err != nil {
		return nil, err
	}
	variants := []string{variant}
	if isVariant && variant != alignedBranches && !strings.HasPrefix(variant, "-") {
		return nil, fmt.Errorf("%s: no variant is called %q: want a flag or %s", driverName, variant, alignedBranches)
	} else if options.Matrix && !isVariant {
		variants = slices.Concat(variants, t.switches, []string{alignedBranches})
	}
	var subjects []subject.Subject
	for _, v := range variants {
		l := &linker{tool: t, variant: v, flags: t.userFlags, abilities: map[ability]bool{}, libraries: map[oracle.Mode][]byte{}, alone: map[layout.Key]layout.Reply{}}
		if v != alignedBranches {
			l.flags = slices.Concat(t.userFlags, strings.Fields(v))
		}
		if l.maker, err = assembler.OpenMaker(cmp.Or(options.Maker, "gas"), v == alignedBranches, t.timeout); err != nil {
			return nil, err
		}
		l.worker = subject.NewWorker(t.timeout, l.Takes)
		l.worker.Shares = sharesSequences
		subjects = append(subjects, l)
	}
	return subjects, nil
}

// A tool is an installed linker.
type tool struct {
	*driver
	program   string // a name on PATH, or an absolute path
	userFlags []string
	timeout   time.Duration
	release   func() string
}

func find(d *driver, options assembler.Options) (*tool, error) {
	t := &tool{driver: d, timeout: cmp.Or(options.Timeout, subject.DefaultTimeout)}
	var err error
	t.program, t.userFlags, err = options.Command(d.name, d.tool, d.install)
	if err != nil {
		return nil, err
	}
	t.release = sync.OnceValue(func() string {
		printed, _, _ := execute(context.Background(), t.timeout, []string{t.program, "--version"})
		return proc.VersionIn(printed)
	})
	return t, nil
}

// A linker is a tool in one variant, with its assembler.
type linker struct {
	*tool
	variant string
	flags   []string
	maker   *assembler.Maker
	worker  *subject.Worker

	abilities map[ability]bool
	alone     map[layout.Key]layout.Reply // to the layouts that were lately linked by themselves
	refused   []*entry                    // in this call of Ask, rightly, and with no word on where
	excuse    string                      // for the last layout that it skipped

	linked    sync.Map   // has each mode and product, as a setting, in which it has linked an empty file
	making    sync.Mutex // guards the libraries, since files are linked side by side
	libraries map[oracle.Mode][]byte
}

func (l *linker) Unassembled() (remarks []string) {
	for key, can := range l.abilities {
		if !can {
			remarks = append(remarks, fmt.Sprintf("The sequences with %s were skipped: --assembler must name one that knows it.", key.extension))
		}
	}
	slices.Sort(remarks)
	return remarks
}

// Forget lets the linker be asked again what was dropped.
func (l *linker) Forget() { l.worker.Forget() }

func (l *linker) Name() string {
	if l.variant == "" {
		return l.name
	}
	return l.name + "/" + l.variant
}

func (l *linker) Version() string { return l.release() }

func (l *linker) Diagnosis() string { return proc.Indented("it was skipped because:", l.excuse) }

// Takes refuses a base address, since the linker chooses that.
func (l *linker) Takes(r layout.Request) bool {
	if r.Op != layout.Layout || r.Mode == oracle.Mode16 || r.Context != layout.Plain || r.Pos != 0 {
		return false
	}
	for i := range r.Items {
		if it := &r.Items[i]; it.Kind != layout.SectionItem && !slices.Contains(layout.LinkKinds, it.Kind) && !l.maker.Takes(it, r.Mode) {
			return false
		}
	}
	return true
}

// bindsLocally matches the flags with which a library may use its own definition of an exported symbol.
var bindsLocally = regexp.MustCompile(`Bsymbolic|version-script|dynamic-list`).MatchString

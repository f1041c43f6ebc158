// Package encodertest checks an x86 padding encoder or assembler written in Go, with the
// cases and rules of diffrun check.
//
//	var subject = encodertest.Encoder{Nop: myNop, Align: myAlign}
//
//	func TestPadding(t *testing.T) {
//		if err := encodertest.Check(subject); err != nil {
//			t.Fatal(err)
//		}
//	}
//
//	func FuzzPadding(f *testing.F) { encodertest.Fuzz(f, subject) }
//
// It judges what the bytes do, so any right table of NOPs passes.
package encodertest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nopdiff/nopdiff/internal/gen"
	"github.com/nopdiff/nopdiff/internal/gen/fuzzcase"
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/report/render"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/gotest"
	"github.com/nopdiff/nopdiff/oracle"
)

const kit = gotest.Kit("encodertest")

// Check asks e for padding of every kind that it has, and returns nil if all
// of it is right. Findings come as an [*Error]. Any other error means that the
// check could not be done, as when a function that is set had nothing judged.
//
// The model and x86asm always judge. More oracles, such as those of the
// packages oracle/cpu and oracle/capstone, join them; the caller closes those.
// A fault of a decoder never fails a right encoder.
func Check(e Encoder, more ...oracle.Oracle) error {
	baseline, err := e.baseline()
	if err != nil {
		return err
	}
	r, err := e.run(more)
	if err != nil {
		return err
	}
	if baseline != nil {
		r.ApplyBaseline(baseline)
	}
	if err := e.log(r); err != nil {
		return err
	}
	if err := verdict(r, nil); err != nil {
		return err
	}
	return e.requireJudged(r)
}

func (e *Encoder) log(r *report.Report) error {
	if e.Log == nil {
		return nil
	}
	var text strings.Builder
	err := render.Text(&text, r)
	e.Log(e.notOffered() + strings.TrimSpace(text.String()))
	return err
}

// notOffered names what a report cannot, since it was never asked.
func (e *Encoder) notOffered() (lines string) {
	var functions, kinds []string
	for _, f := range e.functions() {
		if !f.set && f.name != "" {
			functions = append(functions, f.name)
		}
	}
	for _, kind := range layout.Kinds {
		if e.Layout != nil && !slices.Contains(e.Items, Kind(kind.Name)) {
			kinds = append(kinds, kind.Name)
		}
	}
	if functions != nil {
		lines += "Not checked, as they are not set: " + strings.Join(functions, ", ") + "\n"
	}
	if kinds != nil {
		lines += "Not checked, as they are not among the Items: " + strings.Join(kinds, ", ") + "\n"
	}
	return lines
}

// Accept checks e as [Check] does, and writes the report to e.Baseline, so that
// today's findings count as known. Call it behind a flag, as for a golden file.
func Accept(e Encoder, more ...oracle.Oracle) error {
	return kit.Accept(e.Baseline, func() (*report.Report, error) {
		r, err := e.run(more)
		if err != nil {
			return nil, err
		}
		return r, cmp.Or(e.log(r), e.requireJudged(r))
	})
}

func (e *Encoder) run(more []oracle.Oracle) (*report.Report, error) {
	target, modes, err := e.target()
	if err != nil {
		return nil, err
	}
	r, err := run.On(gotest.Panel(more)).Check(context.Background(), []run.Target{target}, run.DefaultPlan(modes, nil))
	if err != nil {
		return nil, err
	}
	var flags []string
	if e.CPU != "" {
		flags = append(flags, "--cpu="+e.CPU)
	}
	if e.PadsJumps {
		flags = append(flags, "--jcc")
	}
	if e.OwnPadding {
		flags = append(flags, "--own-padding")
	}
	r.Command = "check"
	r.Recorded = true
	r.Job = strings.Join(flags, " ")
	return r, nil
}

func (e *Encoder) baseline() (*report.Report, error) { return kit.Baseline(e.Baseline) }

// Fuzz makes f a fuzz target that asks e one request an execution, and judges
// as [Check] does. It adds seeds, so a plain go test runs it too.
//
// Go's fuzzer spends most of each execution on the coverage counters of all that
// is linked. For a long run, build with counters only in the package under test:
//
//	go test -c -gcflags=-d=libfuzzer -o fuzz.test
//	./fuzz.test -test.run '^$' -test.fuzz Padding -test.fuzzcachedir fuzzcache
//
// OSS-Fuzz's builder calls a Fuzz function once for every input. Fuzz prepares
// only once there; open any further oracles once too, with [sync.OnceValue].
func Fuzz(f *testing.F, e Encoder, more ...oracle.Oracle) {
	f.Helper()
	target, modes, err := e.target()
	if err == nil {
		_, err = os.Stat(cmp.Or(e.Baseline, "."))
	}
	if err != nil {
		f.Fatal(err)
		panic(err) // in OSS-Fuzz's build, F.Fatal returns
	}
	checker := run.NewChecker(target, prepare(f, &target, modes, more))
	baseline := sync.OnceValues(e.baseline)
	f.Fuzz(func(t *testing.T, mode, op uint8, length uint32, power uint8, data []byte) {
		requests := fuzzcase.Request(mode, op, length, power, data).Requests
		if !target.Asks(requests[0]) {
			return
		}
		if err := fuzzVerdict(checker, requests, baseline); err != nil {
			t.Fatal(err)
		}
	})
}

// fuzzVerdict returns the error of one execution. It reads the baseline only if something fails.
func fuzzVerdict(checker *run.Checker, requests []layout.Request, baseline func() (*report.Report, error)) error {
	r, err := checker.Faults(context.Background(), requests)
	if err != nil || r == nil || r.Failing() == 0 {
		return err
	}
	known, err := baseline()
	if err != nil {
		return err
	}
	r.Command = "fuzz"
	r.Recorded = true
	return verdict(r, known)
}

// A registrar is what prepare needs of a testing.F.
type registrar interface {
	Name() string
	Add(args ...any)
	Cleanup(func())
}

type preparation struct {
	more  []oracle.Oracle
	panel *panel.Panel
}

// prepared holds a preparation for each running target, by name. OSS-Fuzz's
// builder runs no Cleanup, so there one lasts for the process.
var prepared sync.Map

// prepare adds the seeds and seats the oracles, unless an earlier call for this target has.
func prepare(f registrar, target *run.Target, modes []oracle.Mode, more []oracle.Oracle) *panel.Panel {
	earlier, found := prepared.Load(f.Name())
	if !found {
		for _, r := range seeds(target, modes) {
			f.Add(fuzzcase.RequestSeed(r)...)
		}
		f.Cleanup(func() { prepared.Delete(f.Name()) })
	} else if p := earlier.(preparation); reflect.DeepEqual(p.more, more) { // or the earlier ones may be closed
		return p.panel
	}
	p := preparation{more, gotest.Panel(more)}
	prepared.Store(f.Name(), p)
	return p.panel
}

// seeds draws a few requests of each operation and mode.
func seeds(target *run.Target, modes []oracle.Mode) (drawn []layout.Request) {
	const each = 16
	all := gen.Default(modes, gen.Quick, target.Asks)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	counts := map[layout.Key]int{}
	for _, r := range all {
		kind := layout.Request{Op: r.Op, Mode: r.Mode}
		if counts[kind.Key()]++; counts[kind.Key()] <= each {
			drawn = append(drawn, r)
		}
	}
	return drawn
}

// An Error lists what is wrong with an encoder. Its text is the report of diffrun check.
type Error struct {
	Findings []Finding
	text     string
}

func (e *Error) Error() string { return e.text }

// A Finding is one cause of wrong padding, however many requests met it.
type Finding struct {
	Rule    string // as diffrun rules lists it, such as "exact-length"
	Mode    int
	Request string // the smallest that shows it, such as "nop 64 3"
	Bytes   string // the reply to that request, in hex
	Message string
	Count   int64
}

func verdict(r, baseline *report.Report) error {
	findings, text, err := kit.Failing(r, baseline)
	if findings == nil {
		return err
	}
	e := &Error{text: text}
	for _, f := range findings {
		e.Findings = append(e.Findings, Finding{f.Rule, int(f.Mode), f.Request, f.Bytes, f.Message, f.Count})
	}
	return e
}

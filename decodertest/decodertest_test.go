package decodertest

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A reading is the right answer on some code, for a flaw to change.
type reading struct {
	model.Inst
	code   []byte
	length int
	answer Answer
}

func decoder(flaw func(*reading), modes ...int) Decoder {
	return Decoder{Modes: modes, Decode: func(mode int, code []byte) (int, Answer) {
		r := read(code, oracle.Mode(mode))
		flaw(&r)
		return r.length, r.answer
	}}
}

func read(code []byte, mode oracle.Mode) reading {
	reply := reference.Decode(code, mode)
	return reading{model.Decode(code, mode), code, int(reply.Length), Answer(slices.Index(statuses, reply.Status))}
}

func (r *reading) runs() bool                    { return r.Status == oracle.Accepted }
func (r *reading) has(p model.Prefixes) bool     { return r.Prefixes&p != 0 }
func (r *reading) in(family model.Family) bool   { return r.runs() && r.Family() == family }
func (r *reading) prefixes(prefix byte) int      { return bytes.Count(r.code[:r.OpcodeAt], []byte{prefix}) }
func (r *reading) addressed() bool               { return r.runs() && r.HasModRM() && r.ModRM < 0xc0 }
func (r *reading) refuse(when bool)              { r.say(when, Invalid) }
func (r *reading) startsWith(prefix string) bool { return bytes.HasPrefix(r.code, []byte(prefix)) }

func (r *reading) say(when bool, answer Answer) {
	if when {
		r.answer = answer
	}
}

func (r *reading) grow(when bool, more int) {
	if when {
		r.length += more
	}
}

func (r *reading) accept(when bool, length int) {
	if when {
		r.length, r.answer = length, Sized
	}
}

func findings(t *testing.T, d Decoder) []Finding {
	t.Helper()
	err := Check(d)
	wrong, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("want findings, got %v", err)
	}
	return wrong.Findings
}

const refuses, accepts, missizes, hides, invents = "refuses", "accepts", "wrong length", "harmless", "gives an effect"

var faults = map[string]struct {
	mode    int
	says    string
	emitted bool
	flaw    func(*reading)
}{
	"no ENDBR64":           {64, refuses, true, func(r *reading) { r.refuse(r.startsWith("\xf3\x0f\x1e\xfa")) }},
	"no ENDBR32":           {32, refuses, true, func(r *reading) { r.refuse(r.startsWith("\xf3\x0f\x1e\xfb")) }},
	"no repeated 66":       {64, refuses, true, func(r *reading) { r.refuse(r.runs() && r.prefixes(0x66) > 1) }},
	"at most 14 bytes":     {64, refuses, true, func(r *reading) { r.refuse(r.length == 15) }},
	"no segment on LEA":    {32, refuses, true, func(r *reading) { r.refuse(r.in(model.LoadAddress) && r.has(model.Segment)) }},
	"no HLT":               {64, refuses, true, func(r *reading) { r.refuse(r.runs() && r.Is(0, 0xf4)) }},
	"no register 0F 1F":    {64, refuses, false, func(r *reading) { r.refuse(r.in(model.LongNop) && !r.addressed()) }},
	"no 0F 1F /7":          {32, refuses, false, func(r *reading) { r.refuse(r.in(model.LongNop) && r.ModRM&0x38 == 0x38) }},
	"no 0F 1D":             {64, refuses, false, func(r *reading) { r.refuse(r.Is(1, 0x1d)) }},
	"no F2 90":             {64, refuses, false, func(r *reading) { r.refuse(r.in(model.OneByteNop) && r.has(model.RepNE)) }},
	"no stale REX":         {64, refuses, false, func(r *reading) { r.refuse(r.runs() && r.has(model.StaleREX)) }},
	"LOCK on 90":           {64, accepts, false, func(r *reading) { r.accept(r.startsWith("\xf0\x90"), 2) }},
	"LOCK before F2":       {32, accepts, false, func(r *reading) { r.accept(r.startsWith("\xf0\xf2\x0f\x1f\x00"), 5) }},
	"16 bytes":             {64, accepts, false, func(r *reading) { r.accept(r.Flaw == model.TooLong && len(r.code) == 16, 16) }},
	"cut-off displacement": {64, accepts, false, func(r *reading) { r.accept(r.startsWith("\x0f\x1f\x80") && len(r.code) == 6, 7) }},
	"LEA of a register":    {32, accepts, false, func(r *reading) { r.accept(r.startsWith("\x8d\xc0"), 2) }},
	"D5 is AAD":            {64, missizes, false, func(r *reading) { r.accept(r.code[0] == 0xd5 && len(r.code) > 1, 2) }},
	"no SIB":               {64, missizes, true, func(r *reading) { r.grow(r.addressed() && r.DispAt > r.SIBAt, -1) }},
	"SIB without a base":   {64, missizes, false, func(r *reading) { r.grow(r.addressed() && r.ModRM&0xc7 == 4 && r.SIB&7 == 5, -4) }},
	"RIP-relative":         {64, missizes, false, func(r *reading) { r.grow(r.addressed() && r.ModRM&0xc7 == 5, -4) }},
	"67 is ignored":        {32, "wrong length for 0F 1F with 67", false, func(r *reading) { r.grow(r.addressed() && r.has(model.AddressSize) && r.ModRM>>6 == 2, 2) }},
	"66 shortens disp32":   {64, "wrong length for LEA with 66", true, func(r *reading) { r.grow(r.addressed() && r.has(model.OperandSize) && r.ModRM>>6 == 2, -2) }},
	"16-bit SIB":           {16, missizes, true, func(r *reading) { r.grow(r.addressed() && r.AddressBits() == 16 && r.ModRM&7 == 4, 1) }},
	"REX in 32-bit mode":   {32, missizes, false, func(r *reading) { r.accept(r.startsWith("\x48\x90"), 2) }},
	"REX in 16-bit mode":   {16, missizes, false, func(r *reading) { r.accept(r.startsWith("\x41\x0f\x1f\x00"), 4) }},
	"no negative offset":   {64, refuses, false, func(r *reading) { r.refuse(r.in(model.LongNop) && r.Disp < 0) }},
	"no backward jump":     {64, refuses, false, func(r *reading) { r.refuse(r.in(model.DirectJump) && r.Disp < 0) }},
	"a filler's top byte":  {32, hides, false, func(r *reading) { r.say(r.runs() && r.startsWith("\x8d\xb6\x00\x00\x00"), Nop) }},
	"length wraps":         {64, missizes, true, func(r *reading) { r.grow(r.length == 9, 256) }},
	"41 90 is a NOP":       {64, hides, false, func(r *reading) { r.say(r.startsWith("\x41\x90"), Nop) }},
	"87 C0 is a NOP":       {64, hides, false, func(r *reading) { r.say(r.startsWith("\x87\xc0"), Nop) }},
	"8D 76 00 is a NOP":    {64, hides, false, func(r *reading) { r.say(r.runs() && r.startsWith("\x8d\x76\x00"), Nop) }},
	"INT3 is a NOP":        {64, hides, true, func(r *reading) { r.say(r.code[0] == 0xcc, Nop) }},
	"a jump is a NOP":      {32, hides, true, func(r *reading) { r.say(r.in(model.DirectJump), Nop) }},
	"half of MPX": {64, hides, false, func(r *reading) {
		r.say(r.HintName() == "an MPX instruction", Effect)
		r.say(r.runs() && r.startsWith("\x66\x0f\x1b\x04"), Nop)
	}},
	"stale REX.B exchanges": {64, invents, false, func(r *reading) { r.say(r.startsWith("\x41\x66\x90"), Effect) }},
	"48 90 exchanges":       {64, invents, false, func(r *reading) { r.say(r.startsWith("\x48\x90"), Effect) }},
	"66 90 exchanges":       {32, invents, true, func(r *reading) { r.say(r.startsWith("\x66\x90"), Effect) }},
	"0F 1F loads":           {64, invents, true, func(r *reading) { r.say(r.in(model.LongNop) && r.addressed(), Effect) }},
	"a filler acts":         {32, invents, true, func(r *reading) { r.say(r.Class == oracle.Filler, Effect) }},
	"reads past the end":    {64, "dies", false, func(r *reading) { r.grow(r.code[0] == 0x0f && r.code[:2][1] == 0x1f, 0) }},
	"panics on a long NOP":  {64, "dies", true, func(r *reading) { r.grow(r.in(model.LongNop) && make([]bool, 12)[r.length], 0) }},
	"no such answer":        {64, "reports an error", false, func(r *reading) { r.say(r.has(model.Lock), Skip+1) }},
}

func BenchmarkCheck(b *testing.B) {
	for b.Loop() {
		if err := Check(decoder(func(*reading) {})); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkWitnesses(b *testing.B) {
	b.Run("decoders/check", func(b *testing.B) {
		all := slices.Collect(maps.Values(faults))
		testenv.TimeWitnesses(b, len(all), func(i int) bool {
			_, found := errors.AsType[*Error](Check(decoder(all[i].flaw, all[i].mode)))
			return found
		})
	})
}

func TestEachFaultIsCaught(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := findings(t, decoder(fault.flaw, fault.mode))
			if !slices.ContainsFunc(got, func(f Finding) bool { return strings.Contains(f.Message, fault.says) }) || (got[0].EmittedBy != "") != fault.emitted {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestRightDecodersPass(t *testing.T) {
	for name, choice := range map[string]func(*reading){
		"the model":    func(*reading) {},
		"only lengths": func(r *reading) { r.say(r.answer < Invalid, Sized) },
		"only 90 and 0F 1F": func(r *reading) {
			r.say(r.Family() != model.OneByteNop && r.Family() != model.LongNop, Skip)
		},
		"every hint is a NOP":         func(r *reading) { r.say(r.Class == oracle.Hint, Nop) },
		"every assigned hint acts":    func(r *reading) { r.say(r.HintName() != "", Effect) },
		"UD2 is invalid":              func(r *reading) { r.refuse(r.Is(1, 0x0b)) },
		"no instruction but padding":  func(r *reading) { r.refuse(r.Family() == model.Outside) },
		"a jump of 0 changes nothing": func(r *reading) { r.say(r.in(model.DirectJump) && r.Disp == 0 && r.Effect&oracle.CutsIP == 0, Nop) },
		"the other CPU": func(r *reading) {
			if _, second := r.Answers(); r.Effect&oracle.Varies != 0 {
				r.accept(true, int(second.Length))
				r.refuse(second.Status == oracle.Refused)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := Check(decoder(choice, 16, 32, 64)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABaselineExcusesOnlyWhatFailedInIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	refusing := func(opcodes, skipped string) Decoder {
		d := decoder(func(r *reading) {
			r.refuse(r.in(model.HintSpace) && strings.IndexByte(opcodes, r.Opcode) >= 0)
			r.say(r.Family() == model.LoadAddress || r.startsWith(skipped), Skip)
		}, 32)
		d.Baseline = path
		return d
	}
	if err := Accept(refusing("\x19", "none")); err != nil {
		t.Fatal(err)
	}
	for _, same := range []string{"\x19", ""} {
		if err := Check(refusing(same, "none")); err != nil {
			t.Error(err)
		}
	}
	if err := Check(refusing("\x1d", "none")); err == nil || !strings.Contains(err.Error(), "passed in the baseline, such as 'decode 32 ") {
		t.Errorf("a cause that moves: %v", err)
	}
	if got := findings(t, refusing("\x19", "\xf4")); len(got) != 1 || got[0].Rule != "lost-coverage" {
		t.Errorf("a new skip: %+v", got)
	}
}

func TestAHangIsAFinding(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	d := decoder(func(r *reading) {
		if r.Flaw == model.CutOff {
			<-release
		}
	}, 64)
	d.Timeout = 300 * time.Millisecond
	if got := findings(t, d); got[0].Rule != "target-hang" {
		t.Errorf("%+v", got)
	}
}

func TestWhatCannotBeCheckedIsAnError(t *testing.T) {
	right := func(*reading) {}
	for want, d := range map[string]Decoder{
		"needs a Decode":        {},
		"not 16, 32 or 64":      decoder(right, 8),
		"no request was judged": decoder(func(r *reading) { r.answer = Skip }, 32),
		"which Accept writes":   {Decode: decoder(right).Decode, Baseline: "absent.json"},
	} {
		if err := Check(d); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

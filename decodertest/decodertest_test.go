package decodertest

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

func findings(t *testing.T, d Decoder) []Finding {
	t.Helper()
	err := Check(d)
	wrong, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("want findings, got %v", err)
	}
	return wrong.Findings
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

func TestRightDecodersPass(t *testing.T) {
	for name, choice := range map[string]func(*reading){
		"the model":    func(*reading) {},
		"only lengths": func(r *reading) { r.say(r.answer < Invalid, Sized) },
		"only 90 and 0F 1F": func(r *reading) {
			r.say(r.Family() != model.OneByteNop && r.Family() != model.LongNop, Skip)
		},
		"every hint is a NOP":      func(r *reading) { r.say(r.Class == oracle.Hint, Nop) },
		"every assigned hint acts": func(r *reading) { r.say(r.HintName() != "", Effect) },
		"lengths, with MPX on": func(r *reading) {
			r.say(r.answer < Invalid, Sized)
			r.refuse(r.startsWith("\x0f\x1a\x20"))
		},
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

package cost

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/encoder"
	"github.com/nopdiff/nopdiff/internal/native"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A paperCPU takes a cycle for a NOP of up to 10 bytes, 3 for a longer one, and 3.5 for a jump.
type paperCPU struct {
	native.Timer
	cycles map[native.Padding]float64
	noise  func() float64 // a factor for one visit
}

func newPaperCPU(t *testing.T, noise func() float64) *paperCPU {
	timer, err := native.Open()
	if err != nil {
		testenv.Missing(t, err)
	}
	t.Cleanup(func() { timer.Close() })
	return &paperCPU{timer, map[native.Padding]float64{}, noise}
}

func (c *paperCPU) Vet(mode oracle.Mode, code []byte) (native.Padding, error) {
	p, err := c.Timer.Vet(mode, code)
	for c.cycles[p] = 0; err == nil && len(code) > 0; {
		inst := model.Decode(code, mode)
		switch code = code[inst.Length:]; {
		case inst.Effect&oracle.Jumps != 0:
			c.cycles[p], code = 3.5, nil
		case inst.Length > 10:
			c.cycles[p] += 3
		default:
			c.cycles[p]++
		}
	}
	return p, err
}

func (c *paperCPU) Time(p native.Padding, copies, passes int, samples []native.Sample) error {
	const ticksPerCycle = 2
	loop := c.cycles[p] * float64(copies*passes) * c.noise()
	for i := range samples {
		samples[i] = native.Sample{Chain: ticksPerCycle * native.ChainCycles, Loop: uint32(ticksPerCycle * loop)}
	}
	samples[0].Chain *= 9 // interrupts
	samples[1].Loop *= 9
	return nil
}

func tableOf(t *testing.T, style encoder.Style) Table {
	e, err := encoder.New(encoder.Mode64, style)
	if err != nil {
		t.Fatal(err)
	}
	table := Table{Name: style.String(), Mode: oracle.Mode64}
	for n := range table.Paddings {
		table.Paddings[n] = e.AppendNop(nil, n)
	}
	return table
}

func near(got, want float64) bool { return math.Abs(got-want) < 0.002 }

func TestAKnownCPUIsMeasured(t *testing.T) {
	subjects := []Table{tableOf(t, "single"), tableOf(t, "llvm15")}
	costs, timing, err := Measure(t.Context(), newPaperCPU(t, func() float64 { return 1 }), subjects, []Table{tableOf(t, "llvm10")}, 0)
	if err != nil || len(costs) != 2 || timing.Noisy {
		t.Fatal(costs, timing, err)
	}
	const least = (10*1 + 10*2 + 10*3 + 33*3.5) / 63
	if c := costs[0]; c.Style != "single" || !near(c.Cycles, 32) || !near(c.ColdCycles, 32) || !near(c.OverBest, 32/least-1) || c.Spread != 0 {
		t.Errorf("%+v", c)
	}
	if got := costs[1].Lengths[32]; got.Length != 33 || got.Split != "2x15+3" || !near(got.Cycles, 7) {
		t.Errorf("%+v", got)
	}
	cheapest := timing.Modes[0]
	if cheapest.JumpFrom != 31 || cheapest.ColdJumpFrom != 31 || len(cheapest.OneInstruction) != oracle.MaxLength {
		t.Errorf("%+v", cheapest)
	}
	for i, got := range cheapest.Best {
		if got.Length != i+1 || !near(got.Cycles, float64(i/10+1)) {
			t.Errorf("%+v", got)
		}
	}
}

func TestNoiseIsSeenThroughOrAdmitted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for noisy, noise := range map[bool]func() float64{
		false: func() float64 { return 1 + float64(random.IntN(100)/98) },
		true:  func() float64 { return 1 + 2*random.Float64() },
	} {
		costs, timing, err := Measure(t.Context(), newPaperCPU(t, noise), []Table{tableOf(t, "single")}, nil, 0)
		if err != nil || timing.Noisy != noisy || !noisy && !near(costs[0].Cycles, 32) {
			t.Error(noisy, err, timing.Noisy, costs[0].Cycles, costs[0].Spread)
		}
	}
}

func TestOnlyHarmlessPaddingIsTimed(t *testing.T) {
	table := Table{Name: "mixed", Mode: oracle.Mode64}
	table.Paddings[1] = []byte{0x90}
	table.Paddings[2], table.Paddings[3] = []byte{0x0f, 0x05}, bytes.Repeat([]byte{0x90}, 3)
	cpu := newPaperCPU(t, nil).Timer
	costs, _, err := Measure(t.Context(), cpu, []Table{table}, nil, 0)
	if err != nil || len(costs[0].Lengths) != 2 || costs[0].Cycles <= 0 || !strings.Contains(costs[0].Untimed, "at length 2") {
		t.Error(costs, err)
	}
}

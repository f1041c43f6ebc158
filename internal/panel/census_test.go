package panel

import (
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/panel/known"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

// refusing is x86asm, but refuses 90. It counts what it is asked.
type refusing struct {
	oracle.Oracle
	asked int
}

func (o *refusing) Judge(batch oracle.Batch, out []oracle.Result) error {
	err := o.Oracle.Judge(batch, out)
	for i := range out {
		if o.asked++; batch.Inputs[i].Bytes[0] == 0x90 {
			out[i] = oracle.Result{Status: oracle.Refused}
		}
	}
	return err
}

func TestVet(t *testing.T) {
	decoder := &refusing{Oracle: xarch.New()}
	census := New([]oracle.Oracle{decoder}, known.BuiltIn()).NewCensus()
	vet := func(code string, stance Stance) error {
		inst := model.Decode([]byte(code), oracle.Mode64)
		census.Meet([]byte(code), &inst, 1)
		return census.Vet(stance)
	}
	for range 2 {
		if err := vet("\xf3\x0f\x1e\xfa", OnTrial); err != nil || decoder.asked != 1 {
			t.Errorf("a known divergence is asked %d times: %v", decoder.asked, err)
		}
	}
	for range 2 {
		if err := vet("\x90", OnTrial); err == nil || !strings.Contains(err.Error(), "same-boundaries") {
			t.Errorf("a new fault gives %v", err)
		}
	}
	if err := vet("\x90", Witnesses); err != nil {
		t.Errorf("an excused fault gives %v", err)
	}
}

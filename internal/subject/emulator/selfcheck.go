package emulator

import (
	"fmt"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// SelfCheck returns a program that holds each input to the model without nopdiff. It prints
// those that go wrong, and then exits with status 1. The mode must be 32 or 64.
func SelfCheck(mode oracle.Mode, inputs []oracle.Input) []byte {
	cases := []testCase{{control(mode), harmless, "INT3 should raise SIGTRAP and change nothing:"}}
	held := map[string]bool{}
	for _, in := range inputs {
		c := newCandidate(in, mode)
		if c == nil || held[string(c.code)] {
			continue
		}
		truth := model.Decode(in.Code(), mode).Result
		if may := c.mayEnd(truth); may != anyEnding {
			held[string(c.code)] = true
			cases = append(cases, testCase{c, may, fmt.Sprintf("% x should %s:", c.code, duty(truth))})
		}
	}
	return program(mode, cases)
}

// mayEnd is the endings with which nopdiff itself would find no fault.
func (c *candidate) mayEnd(truth oracle.Result) (may endings) {
	end := int32(c.end())
	examples := map[endings]outcome{
		illegal:  {signal: sigill},
		faults:   {signal: sigsegv},
		traps:    {signal: sigtrap},
		harmless: {signal: sigtrap, advance: end},
		changes:  {signal: sigtrap, advance: end, changed: 1},
		missized: {signal: sigtrap, advance: end + 1},
	}
	for ending, o := range examples {
		if oracle.Depart(truth, c.result(o)) == oracle.Agrees {
			may |= ending
		}
	}
	return may
}

// duty is what an instruction should do.
func duty(truth oracle.Result) string {
	switch {
	case truth.Effect&oracle.Varies != 0:
		return "do as some CPU does"
	case truth.Status == oracle.Refused:
		return "fault"
	case truth.Class == oracle.Trap:
		return "trap"
	case truth.Effect&oracle.Jumps != 0:
		return fmt.Sprintf("jump to %+d from its first byte", truth.Next)
	case truth.Class == oracle.Other:
		return "run and change a register"
	}
	return "run and change nothing"
}

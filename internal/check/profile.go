package check

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/oracle"
)

// longestSplit is the longest padding that a report draws.
const longestSplit = 32

// A profile is what a target did in one mode, beyond its faults.
type profile struct {
	coverage    []report.Coverage // by Op
	paddings    int64
	styles      []*subject.Func // that have matched so far
	naclRefuses string
	splits      [longestSplit + 1]string
}

func (c *Checker) profile(mode oracle.Mode) *profile {
	if c.modes[mode] == nil {
		c.modes[mode] = &profile{coverage: make([]report.Coverage, len(layout.OpNames)), styles: slices.Clone(c.target.Styles)}
	}
	return c.modes[mode]
}

func (p *profile) judged() (n int64) {
	for _, row := range p.coverage {
		n += row.Passed + row.Failed
	}
	return n
}

// describe learns what it can from a right reply.
func (c *Checker) describe(t *trial) {
	code := t.reply.Code
	if t.Op != layout.Nop && t.Op != layout.Align || t.Context != layout.Plain || len(code) == 0 {
		return
	}
	p := c.profile(t.Mode)
	p.paddings++
	p.styles = slices.DeleteFunc(p.styles, func(style *subject.Func) bool { return !sameBytes(style, t) })
	if len(code) <= longestSplit {
		keepLeast(&p.splits[len(code)], code)
	}
	instructions := 0
	for _, u := range t.uses {
		instructions += u.times
		if t.Mode != oracle.Mode16 && !rules.NaClAccepts(u.Code(), &u.inst) {
			keepLeast(&p.naclRefuses, u.Code())
		}
	}
	if !c.target.Advise {
		return
	}
	if note := c.target.CPU.AdviseCount(t.Mode, len(code), instructions); note != nil {
		c.notes.add(c.target.Name(), t, note)
	}
	for _, u := range t.uses {
		if note := c.target.CPU.AdvisePrefixes(u.Code(), &u.inst); note != nil {
			c.notes.add(c.target.Name(), t, note)
			break
		}
	}
}

func keepLeast(least *string, code []byte) {
	if *least == "" || len(code) < len(*least) || len(code) == len(*least) && string(code) < *least {
		*least = string(code)
	}
}

// sameBytes reports whether a style gives the padding of the trial. A style
// has no say on traps and marks, nor on what a context makes an assembler do.
func sameBytes(style *subject.Func, t *trial) bool {
	if t.reply.Status != layout.Bytes || !runsThrough(t.Op) || t.Context != layout.Plain {
		return true
	}
	want := style.Answer(t.Request)
	return want.Status == layout.Bytes && bytes.Equal(want.Code, t.reply.Code)
}

func (p *profile) subject(target Target, mode oracle.Mode) report.Subject {
	s := report.Subject{
		Name: target.Name(), Mode: mode, Paddings: p.paddings, NaClRefuses: hex.EncodeToString([]byte(p.naclRefuses)),
	}
	if versioned, ok := target.Subject.(subject.Versioned); ok {
		s.Version = versioned.Version()
	}
	for op, row := range p.coverage {
		if row != (report.Coverage{}) {
			row.Op = layout.Op(op).String()
			s.Coverage = append(s.Coverage, row)
		}
	}
	for _, style := range p.styles {
		if p.paddings > 0 {
			s.Styles = append(s.Styles, style.Name())
		}
	}
	for length, code := range p.splits {
		if code != "" {
			s.Splits = append(s.Splits, report.Split{Length: length, Bytes: hex.EncodeToString([]byte(code))})
		}
	}
	return s
}

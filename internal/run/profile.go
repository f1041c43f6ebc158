package run

import (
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
	styles      []*rules.Style // that have matched so far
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
		n += row.Judged()
	}
	return n
}

// describe learns what it can from a right reply.
func (p *profile) describe(t *trial) {
	code := t.reply.Code
	if !t.ShowsStyle() || len(code) == 0 {
		return
	}
	p.paddings++
	p.styles = slices.DeleteFunc(p.styles, func(style *rules.Style) bool { return !style.Gives(&t.Request, code) })
	if len(code) <= longestSplit {
		keepLeast(&p.splits[len(code)], code)
	}
	for _, u := range t.uses {
		if t.Mode != oracle.Mode16 && !rules.NaClAccepts(u.Code(), &u.Inst) {
			keepLeast(&p.naclRefuses, u.Code())
		}
	}
}

func keepLeast(least *string, code []byte) {
	if *least == "" || len(code) < len(*least) || len(code) == len(*least) && string(code) < *least {
		*least = string(code)
	}
}

func (p *profile) subject(target Target, mode oracle.Mode) report.Subject {
	s := report.Subject{
		Name: target.Name(), Mode: mode, Paddings: p.paddings, NaClRefuses: hex.EncodeToString([]byte(p.naclRefuses)),
	}
	if versioned, ok := target.Subject.(subject.Versioned); ok {
		s.Version = versioned.Version()
	}
	for op, row := range p.coverage {
		if row.Record != nil {
			row.Op = layout.Op(op).String()
			s.Coverage = append(s.Coverage, row)
		}
	}
	for _, style := range p.styles {
		if p.paddings > 0 {
			s.Styles = append(s.Styles, style.Name)
		}
	}
	for length, code := range p.splits {
		if code != "" {
			s.Splits = append(s.Splits, report.Split{Length: length, Bytes: hex.EncodeToString([]byte(code))})
		}
	}
	return s
}

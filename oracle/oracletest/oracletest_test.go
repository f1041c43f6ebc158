package oracletest

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/xarch"
)

type judgeFunc func(batch oracle.Batch, out []oracle.Result) error

// broken is a sound oracle with one method replaced.
type broken struct {
	oracle.Oracle
	judge judgeFunc
}

func (b broken) Judge(batch oracle.Batch, out []oracle.Result) error { return b.judge(batch, out) }

type nameless struct{ oracle.Oracle }

func (nameless) Info() oracle.Info { return oracle.Info{} }

type mute struct{ oracle.Oracle }

func (mute) Describe(oracle.Mode, []byte) string { return "" }

// altered changes each answer of a sound oracle.
func altered(change func(batch oracle.Batch, i int, old oracle.Result, r *oracle.Result)) oracle.Oracle {
	sound := xarch.New()
	return broken{sound, func(batch oracle.Batch, out []oracle.Result) error {
		old := slices.Clone(out)
		err := sound.Judge(batch, out)
		for i := range out {
			change(batch, i, old[i], &out[i])
		}
		return err
	}}
}

func TestEachClauseCatchesItsFault(t *testing.T) {
	type batch = oracle.Batch
	type result = oracle.Result
	sound := xarch.New()
	oneByte := result{Status: oracle.Accepted, Length: 1}
	faults := map[string]oracle.Oracle{
		"info":     nameless{sound},
		"describe": mute{sound},
		"plain-nops": altered(func(b batch, i int, _ result, r *result) {
			*r, _ = oracle.JudgeOne(sound, oracle.Mode64, b.Inputs[i].Code())
		}),
		"classes": altered(func(b batch, i int, _ result, r *result) {
			if string(b.Inputs[i].Code()) == "\x66\x90" {
				r.Class = oracle.Other
			}
		}),
		"cut-off": altered(func(b batch, i int, _ result, r *result) {
			*r, _ = oracle.JudgeOne(sound, b.Mode, b.Inputs[i].Bytes[:])
		}),
		"sixteen-bytes": altered(func(b batch, i int, _ result, r *result) {
			if b.Inputs[i].Len == 16 {
				*r = oneByte
			}
		}),
		"empty-batch": broken{sound, func(b batch, out []result) error {
			if len(out) == 0 {
				return errors.New("no input")
			}
			return sound.Judge(b, out)
		}},
		"well-formed": altered(func(_ batch, _ int, _ result, r *result) { r.Length = max(r.Length, 1) }),
		"dirty-out":   altered(func(_ batch, _ int, old result, r *result) { r.Next = old.Next }),
		"batch-order": altered(func(b batch, i int, _ result, r *result) {
			if i > 0 && b.Inputs[i-1].Len == 0 {
				*r = oneByte
			}
		}),
		"batch-size": altered(func(_ batch, i int, _ result, r *result) {
			if i >= 1024 {
				*r = result{}
			}
		}),
		"past-len": altered(func(b batch, i int, _ result, r *result) {
			if whole, _ := oracle.JudgeOne(sound, b.Mode, b.Inputs[i].Bytes[:]); whole.Class == oracle.Nop {
				*r = whole
			}
		}),
	}
	for _, c := range clauses {
		open := func() (oracle.Oracle, error) { return faults[c.name], nil }
		if c.name == "parallel" {
			var opened atomic.Int32
			open = func() (oracle.Oracle, error) {
				if opened.Add(1) > 1 {
					return nil, errors.New("already open")
				}
				return sound, nil
			}
		}
		if c.hold(open) == nil {
			t.Errorf("%s passed a broken oracle", c.name)
		}
	}
}

func TestAbstainingAlwaysFails(t *testing.T) {
	silent := altered(func(_ oracle.Batch, _ int, _ oracle.Result, r *oracle.Result) { *r = oracle.Result{} })
	for _, c := range clauses {
		if c.hold(func() (oracle.Oracle, error) { return silent, nil }) == nil {
			t.Errorf("%s passed an oracle that judges nothing", c.name)
		}
	}
}

package gen

// This file writes layouts for an assembler that chooses the form of a branch by an estimate. Most JITs
// do so to save passes: they count each item between a branch and its label at a length that they
// predict, and write the items later. If a prediction is wrong, the item itself is still right. The fault
// shows only in a branch across it that is at the edge of its reach, which then misses its label or is too long.
//
// We cannot know what an assembler predicts, so that outer branch takes each displacement that is
// within one long form of the edge.

import (
	"math"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
)

// longestBranch is the length of a condition over a jump through a pointer, the longest of the usual forms.
const longestBranch = 16

// nearEdge gives the displacements from just beyond a short branch's reach down to where an estimate may put its edge.
func nearEdge(step int) (displacements []int) {
	for n := shortReach + 1; n >= shortReach-longestBranch; n -= step {
		displacements = append(displacements, n)
	}
	return displacements
}

// estimates has a branch near its edge across each form of each reference, and across each branch that is near its own edge.
func (l *list) estimates() {
	growing := those(l.distinct(), grows)
	if growing == nil {
		return
	}
	outer := growing[0]
	for _, inner := range those(l.distinct(), l.hasForms) {
		for _, displacement := range nearEdge(1) {
			for _, distance := range []int{0, 2 * shortReach, -2 * shortReach} {
				l.write(func(d *draft) { d.acrossReference(outer, displacement, inner, distance) })
			}
			if l.Mode != oracle.Mode64 || !l.has(layout.ExternItem) {
				continue
			}
			// These are the last and first addresses of each size of immediate.
			for _, address := range []uint64{math.MaxInt32, math.MaxInt32 + 1, math.MaxUint32, math.MaxUint32 + 1} {
				l.write(func(d *draft) { d.acrossFarReference(outer, displacement, inner, address) })
			}
		}
	}
	// Here the prediction is off by all that the inner branch can grow, so the outer one may go in such steps.
	for _, inner := range growing {
		for _, displacement := range nearEdge(growth(outer, l.Mode)) {
			for _, distance := range nearEdge(1) {
				l.write(func(d *draft) { d.acrossReference(outer, displacement, inner, distance) })
				l.write(func(d *draft) { d.acrossReference(outer, displacement, inner, -distance-1) })
			}
		}
	}
}

// hasForms reports whether a kind is a reference whose length may depend on where its label is.
func (r *Repertoire) hasForms(kind *layout.Kind) bool {
	return grows(kind) || r.Mode == oracle.Mode64 && (kind == layout.CallItem || kind == layout.AddrItem)
}

// acrossReference adds a branch forwards, and just after it a reference to a label at some distance from that reference's end.
func (d *draft) acrossReference(outer *layout.Kind, displacement int, inner *layout.Kind, distance int) {
	outerLabel, innerLabel := d.newLabel(), d.newLabel()
	bindAt := func(label int, place uint64) {
		d.fill(int(place - d.at))
		d.bind(label)
	}
	if distance < 0 {
		d.bind(innerLabel)
		d.fill(-distance - 2*shortJump)
	}
	d.put(outer, outerLabel)
	outerPlace := d.at + uint64(displacement)
	d.refer(inner, innerLabel)
	switch innerPlace := d.at + uint64(distance); {
	case distance < 0:
		bindAt(outerLabel, outerPlace)
	case innerPlace < outerPlace:
		bindAt(innerLabel, innerPlace)
		bindAt(outerLabel, outerPlace)
	default:
		bindAt(outerLabel, outerPlace)
		bindAt(innerLabel, innerPlace)
	}
}

// acrossFarReference adds a branch forwards, across a reference to a low address that no displacement reaches.
func (d *draft) acrossFarReference(outer *layout.Kind, displacement int, inner *layout.Kind, address uint64) {
	d.moveTo(1 << 45)
	label := d.extern(address)
	d.branchOver(outer, displacement, func(n int) {
		end := d.at + uint64(n)
		d.refer(inner, label)
		d.fill(int(end - d.at))
	})
}

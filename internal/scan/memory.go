package scan

import (
	"runtime/debug"
	"sync"

	"github.com/nopdiff/nopdiff/internal/binary/object"
)

// Go lets garbage grow to the size of the live heap. A large object and its maps are
// already twice the size of its file, and they hold few pointers, so collecting often is cheap.
const (
	largeCode      = 64 << 20
	largeGCPercent = 5
)

var collector struct {
	sync.Mutex
	large        int // the objects that are being judged
	usualPercent int
}

// collectOftenIfLarge holds the garbage down until its result is called.
func collectOftenIfLarge(o *object.Object) (done func()) {
	size := 0
	for _, s := range o.Sections {
		size += len(s.Code)
	}
	if size < largeCode {
		return func() {}
	}
	collector.Lock()
	defer collector.Unlock()
	if collector.large == 0 {
		collector.usualPercent = debug.SetGCPercent(largeGCPercent)
	}
	collector.large++
	return func() {
		collector.Lock()
		defer collector.Unlock()
		collector.large--
		if collector.large == 0 {
			debug.SetGCPercent(collector.usualPercent)
		}
	}
}

//go:build linux || darwin

package native

// loopEntry is the address of the C function in loop_amd64.s.
var loopEntry uintptr

func (l *Loop) run() {
	l.self[0] = Address(l)
	call(loopEntry, l.self[:])
}

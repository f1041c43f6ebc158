package native

import "github.com/nopdiff/nopdiff/oracle"

// A Loop calls one C function for each of many inputs. On amd64 it crosses
// from Go to C once for them all: a crossing costs as much as a decode.
// It must be on the heap, and so must all that it points to.
type Loop struct {
	Func uintptr
	Args [6]uintptr

	// Before each call the input's address and length are stored here: in
	// Args, or in variables to which Args point.
	CodeAt, SizeAt *uintptr

	// Output is where the function writes. It is copied after each call.
	Output *[OutputBytes]byte

	inputs  []oracle.Input
	self    [1]uintptr
	replies [stride]Reply
}

// OutputBytes is how much of a function's output a Loop keeps.
const OutputBytes = 32

// stride is the most inputs that one Run takes: few enough that Go's monitor
// thread never finds the same call twice, which would keep it waking.
const stride = 64

// A Reply is what one call gave.
type Reply struct {
	Value  uintptr // the result register, whose bits above the C type's are arbitrary
	Output [OutputBytes]byte
}

// Run calls the function for the first stride inputs. The replies last until the next Run.
func (l *Loop) Run(inputs []oracle.Input) []Reply {
	l.inputs = inputs[:min(len(inputs), stride)]
	l.run()
	return l.replies[:len(l.inputs)]
}

// runInGo is what the assembly does, with a crossing for each input.
func (l *Loop) runInGo() {
	for i := range l.inputs {
		*l.CodeAt, *l.SizeAt = Address(&l.inputs[i]), uintptr(l.inputs[i].Len)
		l.replies[i].Value = call(l.Func, l.Args[:])
		l.replies[i].Output = *l.Output
	}
}

package native

import (
	"iter"

	"github.com/nopdiff/nopdiff/oracle"
)

// A Loop calls one C function for each of many inputs. On amd64 it crosses
// from Go to C once for them all: a crossing costs as much as a decode.
// It must be on the heap, and so must all that it points to.
type Loop struct {
	Func    uintptr
	Args    [6]uintptr
	Handles [3]uintptr // the first argument, by mode/32

	// Before each call the input's address and length are stored here: in
	// Args, or in variables to which Args point.
	CodeAt, SizeAt *uintptr

	// Output is where the function writes. It is copied after each call.
	Output *[OutputBytes]byte

	inputs  []oracle.Input
	one     oracle.Input
	self    [1]uintptr
	replies [stride]Reply
}

// OutputBytes is how much of a function's output a Loop keeps.
const OutputBytes = 32

// stride is the most inputs of one crossing: few enough that Go's monitor
// thread never finds the same call twice, which would keep it waking.
const stride = 64

// A Reply is what one call gave.
type Reply struct {
	Value  uintptr // the result register, whose bits above the C type's are arbitrary
	Output [OutputBytes]byte
}

// Each calls the function for each input, and yields the input's index and its reply.
func (l *Loop) Each(batch oracle.Batch) iter.Seq2[int, *Reply] {
	return func(yield func(int, *Reply) bool) {
		l.Args[0] = l.Handles[batch.Mode/32]
		for i := range batch.Inputs {
			if i%stride == 0 {
				l.inputs = batch.Inputs[i:min(i+stride, len(batch.Inputs))]
				l.run()
			}
			if !yield(i, &l.replies[i%stride]) {
				return
			}
		}
	}
}

// One calls the function for some code, and leaves its output in place. It may interrupt Each, in the same mode.
func (l *Loop) One(mode oracle.Mode, code []byte) uintptr {
	l.Args[0], l.one = l.Handles[mode/32], oracle.NewInput(code)
	return l.callOn(&l.one)
}

func (l *Loop) callOn(in *oracle.Input) uintptr {
	*l.CodeAt, *l.SizeAt = Address(in), uintptr(in.Len)
	return call(l.Func, l.Args[:])
}

// runInGo is what the assembly does, with a crossing for each input.
func (l *Loop) runInGo() {
	for i := range l.inputs {
		l.replies[i].Value = l.callOn(&l.inputs[i])
		l.replies[i].Output = *l.Output
	}
}

package native

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/nopdiff/nopdiff/internal/tools/ctest"
	"github.com/nopdiff/nopdiff/oracle"
)

func TestInputLayout(t *testing.T) {
	var in oracle.Input
	if unsafe.Sizeof(in) != 32 || unsafe.Offsetof(in.Len) != 31 || unsafe.Offsetof(in.Bytes) != 0 {
		t.Error("oracle.Input is not laid out as loop_amd64.s assumes")
	}
}

// onHeap keeps the loop where C may point at it.
var onHeap struct {
	loop   Loop
	output [OutputBytes]byte
}

func TestLoop(t *testing.T) {
	library, err := Load(ctest.Library(t, `
long f(long a, unsigned char *code, long size, long b, char *out, long c) {
	if ((long)__builtin_frame_address(0) % 16) return -1;
	for (int i = 0; i < 32; i++) out[i] = i < size ? code[i] : -1;
	return a + b + c + size;
}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	l := &onHeap.loop
	*l = Loop{Func: library.Func("f"), Args: [6]uintptr{100, 0, 0, 2000, Address(&onHeap.output), 30000}, Output: &onHeap.output}
	l.CodeAt, l.SizeAt = &l.Args[1], &l.Args[2]

	inputs := make([]oracle.Input, stride+1)
	want := make([]Reply, stride)
	for i := range want {
		inputs[i] = oracle.NewInput(slices.Repeat([]byte{byte(i)}, i%32))
		want[i] = Reply{uintptr(32100 + i%32), [OutputBytes]byte(slices.Repeat([]byte{0xff}, OutputBytes))}
		copy(want[i].Output[:], inputs[i].Code())
	}
	if !slices.Equal(l.Run(inputs), want) {
		t.Error("Run gave wrong replies")
	}
	clear(l.replies[:])
	if l.runInGo(); !slices.Equal(l.replies[:], want) {
		t.Error("runInGo gave wrong replies")
	}
	if len(l.Run(nil)) != 0 {
		t.Error("replies to no inputs")
	}
	if library.Err() != nil || library.Func("absent") != 0 || library.Err() == nil {
		t.Error("Err does not tell of exactly the absent function")
	}
}

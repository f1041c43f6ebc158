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
	if library.Need("f") != nil || library.Need("f", "absent") == nil {
		t.Fatal("Need does not tell of exactly the absent function")
	}
	l := &onHeap.loop
	*l = Loop{Func: library.Func("f"), Args: [6]uintptr{0, 0, 0, 2000, Address(&onHeap.output), 30000}, Handles: [3]uintptr{1: 100}, Output: &onHeap.output}
	l.CodeAt, l.SizeAt = &l.Args[1], &l.Args[2]

	inputs := make([]oracle.Input, stride+1)
	want := make([]Reply, len(inputs))
	for i := range want {
		inputs[i] = oracle.NewInput(slices.Repeat([]byte{byte(i)}, i%32))
		want[i] = Reply{uintptr(32100 + i%32), [OutputBytes]byte(slices.Repeat([]byte{0xff}, OutputBytes))}
		copy(want[i].Output[:], inputs[i].Code())
	}
	var got []Reply
	for i, reply := range l.Each(oracle.Batch{Mode: oracle.Mode32, Inputs: inputs}) {
		if l.One(oracle.Mode32, []byte{1, 2}) != 32102 || i != len(got) {
			t.Fatal("One gave a wrong reply, or Each a wrong index")
		}
		got = append(got, *reply)
	}
	if !slices.Equal(got, want) {
		t.Error("Each gave wrong replies")
	}
	l.inputs, l.replies = inputs[:stride], [stride]Reply{}
	if l.runInGo(); !slices.Equal(l.replies[:], want[:stride]) {
		t.Error("runInGo gave wrong replies")
	}
	for range l.Each(oracle.Batch{}) {
		t.Error("a reply to no input")
	}
}

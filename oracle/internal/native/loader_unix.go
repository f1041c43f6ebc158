//go:build (linux || darwin) && (amd64 || arm64)

package native

import (
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

var errUnsupported error

// Local symbols let two builds of one library stand side by side.
func dlopen(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

func dlsym(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}

func dlsymAnywhere(name string) uintptr { return dlsym(purego.RTLD_DEFAULT, name) }

// String copies the C string that a function returned.
func String(address uintptr) string { return unix.BytePtrToString(*(**byte)(unsafe.Pointer(&address))) }

func call(fn uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(fn, args...)
	return result
}

// Package native calls C libraries that are loaded at run time, without cgo.
package native

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"
)

// A Library is a shared library, for one goroutine. It stays loaded until the
// process ends, since not every library survives being unloaded.
type Library struct {
	Path string // as given to the loader

	handle uintptr
	funcs  map[string]uintptr
	args   []uintptr // reused, so that a call does not allocate
}

// Load loads the library at path or, if that is empty, the first of names that it finds. It must have the functions needed.
func Load(path string, names []string, needed ...string) (*Library, error) {
	if errUnsupported != nil {
		return nil, errUnsupported
	}
	if path == "" {
		path = search(names)
	} else if _, err := os.Stat(path); err == nil {
		// The loader would look for a bare file name anywhere but here.
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	if path != "" {
		return load(path, needed)
	}
	for _, name := range names {
		if library, err := load(name, needed); library != nil {
			return library, err
		}
	}
	return nil, errors.New("its library was not found")
}

func load(path string, needed []string) (*Library, error) {
	// The loader keeps its last error for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := dlopen(path)
	if err != nil {
		return nil, err
	}
	l := &Library{Path: path, handle: handle, funcs: map[string]uintptr{}}
	return l, l.Need(needed...)
}

// search looks in the usual directories. Asked for a bare name, the loader
// would answer with any other build of that name that is already loaded.
func search(names []string) string {
	multiarch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu"
	dirs := append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")),
		"/usr/local/lib", "/usr/lib/"+multiarch, "/usr/lib64", "/usr/lib", "/opt/homebrew/lib", "/opt/homebrew/opt/llvm/lib")
	for _, dir := range dirs {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); err == nil && dir != "" {
				return path
			}
		}
	}
	return ""
}

// Need finds some functions, or names the first that the library lacks.
func (l *Library) Need(names ...string) error {
	for _, name := range names {
		if l.funcs[name] = dlsym(l.handle, name); l.funcs[name] == 0 {
			return fmt.Errorf("%s has no function %s", l.Path, name)
		}
	}
	return nil
}

// Func gives the address of a function that [Library.Need] has found.
func (l *Library) Func(name string) uintptr { return l.funcs[name] }

// Call calls such a function, whose arguments and result are integers or pointers.
func (l *Library) Call(name string, args ...uintptr) uintptr {
	l.args = append(l.args[:0], args...)
	return call(l.funcs[name], l.args)
}

// Hold says that memory which a library has allocated is in use. Only Go's heap points to it, where
// LeakSanitizer does not look, so a program that is linked with that would report a leak. Any other ignores this.
func Hold(memory uintptr) {
	if ignore := dlsymAnywhere("__lsan_ignore_object"); ignore != 0 {
		call(ignore, []uintptr{memory})
	}
}

// Address makes an argument of a pointer. It must point into a heap object
// that the caller keeps alive, as the fields of an open oracle do.
func Address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// Text gives the C string in a buffer, without copying it.
func Text(buffer []byte) []byte {
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return text
}

//go:build !((linux || darwin) && (amd64 || arm64))

package native

import (
	"errors"
	"runtime"
)

var errUnsupported = errors.New("C libraries cannot be loaded on " + runtime.GOOS + "/" + runtime.GOARCH)

func dlopen(string) (uintptr, error)  { return 0, errUnsupported }
func dlsym(uintptr, string) uintptr   { return 0 }
func String(uintptr) string           { return "" }
func call(uintptr, []uintptr) uintptr { panic(errUnsupported) }

func dlsymAnywhere(string) uintptr { return 0 }

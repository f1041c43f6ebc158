//go:build !linux || !amd64

package native

import (
	"fmt"
	"runtime"
)

func open() (Timer, error) {
	return nil, fmt.Errorf("that needs linux/amd64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)
}

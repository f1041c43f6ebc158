//go:build !linux || !amd64

package cpu

import (
	"fmt"
	"runtime"

	"github.com/nopdiff/nopdiff/oracle"
)

func open() (oracle.Oracle, error) {
	return nil, fmt.Errorf("that needs linux/amd64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)
}

//go:build !linux || !amd64

package native

import (
	"fmt"
	"runtime"

	"github.com/nopdiff/nopdiff/oracle"
)

// Open says that there is no CPU oracle here.
func Open() (oracle.Oracle, error) { return nil, errPlatform }

// OpenTimer says that there is no timer here.
func OpenTimer() (Timer, error) { return nil, errPlatform }

var errPlatform = fmt.Errorf("that needs linux/amd64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)

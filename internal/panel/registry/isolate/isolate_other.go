//go:build !linux

package isolate

import (
	"errors"

	"github.com/nopdiff/nopdiff/oracle"
)

// Supported reports whether this system can isolate an oracle.
const Supported = false

// Start works only on Linux.
func Start([]string, Limits) (oracle.Oracle, error) { return nil, errors.ErrUnsupported }

// Serve works only on Linux.
func Serve(func() (oracle.Oracle, error)) error { return errors.ErrUnsupported }

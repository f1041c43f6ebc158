//go:build !linux

package proc

import "time"

// usage knows nothing here, so only the clock counts.
func usage(string) (used time.Duration, busy bool) { return 0, false }

package oracles

import "github.com/nopdiff/nopdiff/oracle"

func (c choice) start(bool) (oracle.Oracle, error) { return c.open(c.path) }

// ServeIfWorker returns at once unless this process was started to hold an
// isolated oracle. main and TestMain call it first.
func ServeIfWorker() {}

package registry

import (
	"fmt"
	"os"

	"github.com/nopdiff/nopdiff/internal/panel/registry/isolate"
	"github.com/nopdiff/nopdiff/oracle"
)

// workerFlag begins a worker's command line. A program that fails to call
// ServeIfWorker refuses it as unknown, and so does not start workers without end.
const workerFlag = "--oracle-worker"

func (c choice) start(isolated bool) (oracle.Oracle, error) {
	if !isolated || c.kind != library || !isolate.Supported {
		return c.open(c.path)
	}
	return isolate.Start([]string{workerFlag, c.String()}, isolate.DefaultLimits)
}

// ServeIfWorker returns at once unless this process was started to hold an
// isolated oracle. main and TestMain call it first.
func ServeIfWorker() {
	if len(os.Args) != 3 || os.Args[1] != workerFlag {
		return
	}
	err := isolate.Serve(func() (oracle.Oracle, error) {
		c, err := parseChoice(os.Args[2])
		if err != nil {
			return nil, err
		}
		return c.open(c.path)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, workerFlag, "is for internal use:", err)
		os.Exit(2)
	}
	os.Exit(0)
}

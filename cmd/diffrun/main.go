// Diffrun checks x86 padding: the encoders that write it, the decoders that
// read it, and the binaries that hold it. Run "diffrun help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/report/output"
)

// An exitCode ends a command whose report has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func main() {
	registry.ServeIfWorker()
	err := rootCommand().Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		output.Complain(err.Error())
		os.Exit(2)
	}
}

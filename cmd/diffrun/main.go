// Diffrun checks x86 padding: the encoders that write it, the decoders that
// read it, and the binaries that hold it. Run "diffrun help" for its commands.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/report/render"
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
		complain(err.Error())
		os.Exit(2)
	}
}

// complain writes a message that may quote a file or a target.
func complain(message string) {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	for i, line := range lines {
		lines[i] = render.Plain(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(os.Stderr, "diffrun:", strings.Join(lines, "\n  "))
}

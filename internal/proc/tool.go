package proc

import (
	"context"
	"os/exec"
	"regexp"
)

// This file runs the tools whose words we read, such as assemblers and linkers.

// InCLocale makes a tool say its words in English, and returns cmd.
func InCLocale(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Environ(), "LC_ALL=C", "LANGUAGE=C")
	return cmd
}

// RunTool is Run in the C locale. It also returns the start of what the tool printed, which is where tools give the cause.
func RunTool(ctx context.Context, cmd *exec.Cmd, watch Watch) (string, End, error) {
	var printed head
	cmd.Stdout, cmd.Stderr = &printed, &printed
	end, err := Run(ctx, InCLocale(cmd), watch)
	return string(printed), end, err
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const most = 4 << 20 // room for a complaint about each case of a file
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}

var dottedNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// VersionIn returns the number of the release in what a tool prints for --version, or "".
func VersionIn(printed string) string { return dottedNumber.FindString(printed) }

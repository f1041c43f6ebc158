//go:build unix

package command

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

// The test binary is also the target. It replies to "nop MODE N" with N in
// hex, so that each reply is short and belongs to one request.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "target" {
		target(os.Args[2], os.Args[3])
		os.Exit(0)
	}
	_ = flag.Set("test.parallel", "12") // these tests mostly wait
	os.Exit(testenv.SystemPython{M: m}.Run())
}

func command(output, fault string) string {
	return fmt.Sprintf("exec '%s' target %s %s", os.Args[0], output, fault)
}

// culprit is the request that fails. The replies before it fill the target's buffer once.
const culprit = 100

func die() {
	fmt.Fprintln(os.Stderr, "last \x1b[31mwords")
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	hang()
}

func hang() { time.Sleep(time.Hour) }

func target(output, fault string) {
	lines := func(yield func(string) bool) {
		for in := bufio.NewScanner(os.Stdin); in.Scan() && yield(in.Text()); {
		}
	}
	out := bufio.NewWriterSize(os.Stdout, 1001) // ends in the middle of a line
	if output == "reversed" {
		all := slices.Collect(lines)
		slices.Reverse(all)
		lines = slices.Values(all)
	}
	if output == "reversed" || output == "hoarded" {
		out = bufio.NewWriterSize(os.Stdout, 1<<22)
	}
	primed, corrupt := false, false
	for line := range lines {
		var id, op string
		var mode, n int
		_, _ = fmt.Sscan(line, &id, &op, &mode, &n)
		hit := n == culprit
		primed = primed || n == culprit/2
		switch {
		case fault == "crash" && hit, fault == "stateful-crash" && hit && primed,
			fault == "crash-first" && n == 0, fault == "crash-align" && op == "align":
			die()
		case fault == "hang" && hit, fault == "stateful-hang" && hit && primed, fault == "hang-align" && op == "align":
			hang()
		case fault == "exit" && hit:
			os.Exit(0)
		case fault == "omit" && hit:
			continue
		case fault == "slow":
			time.Sleep(5 * time.Millisecond)
		case fault == "noisy":
			_, _ = os.Stderr.Write(bytes.Repeat([]byte("noise\n"), 1000))
		case fault == "flaky" && hit && os.Mkdir(os.Getenv("ONCE"), 0o700) == nil:
			die()
		}
		fmt.Fprintf(out, "%s %s\n", id, strings.ToUpper(fmt.Sprintf("%08x", n)))
		if output == "flushed" {
			out.Flush()
		}
		if fault == "crash-after-reply" && hit {
			die()
		}
		corrupt = corrupt || fault == "crash-at-exit" && hit
	}
	out.Flush()
	switch {
	case corrupt, fault == "always-dies":
		die()
	case fault == "stays":
		hang()
	case fault == "fails":
		os.Exit(1)
	}
}

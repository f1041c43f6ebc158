//go:build unix

package command

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/subject"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

const timeout = time.Second

func nops(n int) []layout.Request {
	requests := make([]layout.Request, n)
	for i := range requests {
		requests[i] = layout.Request{Op: layout.Nop, Mode: 64, Length: i}
	}
	return requests
}

// ask returns the replies that are not the right bytes, by index.
func ask(t *testing.T, s subject.Subject, requests []layout.Request) map[int]layout.Reply {
	t.Helper()
	replies, err := s.Ask(t.Context(), requests)
	if err != nil {
		t.Fatal(err)
	}
	odd := map[int]layout.Reply{}
	for i, reply := range replies {
		if reply.Status != layout.Bytes || reply.Exit != layout.NoFailure || len(reply.Code) != 4 || int(binary.BigEndian.Uint32(reply.Code)) != requests[i].Length {
			odd[i] = reply
		}
	}
	return odd
}

func TestBlamesOneRequest(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]layout.Status{
		"crash": layout.Crash, "stateful-crash": layout.Crash, "exit": layout.Crash, "omit": layout.Crash,
		"crash-after-reply": layout.Crash, "crash-at-exit": layout.Crash,
		"hang": layout.Hang, "stateful-hang": layout.Hang,
	} {
		for _, output := range []string{"flushed", "buffered", "hoarded", "reversed"} {
			if output == "reversed" && strings.HasPrefix(fault, "stateful") {
				continue // the state would come too late
			}
			t.Run(fault+"/"+output, func(t *testing.T) {
				t.Parallel()
				odd := ask(t, New("target", command(output, fault), timeout), nops(2*culprit))
				if len(odd) != 1 || odd[culprit].Status != want && (want != layout.Crash || odd[culprit].Exit != layout.FailsAfter) {
					t.Fatalf("got %d odd replies: %.500s", len(odd), fmt.Sprint(odd))
				}
				if text := odd[culprit].Text; strings.Contains(fault, "crash") && (!strings.Contains(text, "signal 9") || !strings.HasSuffix(text, `last \x1b[31mwords`)) {
					t.Errorf("text is %q", text)
				}
			})
		}
	}
}

func TestNoFalseAlarm(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"slow and hoarded":  command("hoarded", "slow"),
		"slow and reversed": command("reversed", "slow"),
		"noisy":             command("buffered", "noisy"),
		"stays":             command("buffered", "stays"),
		"slow to leave":     "(" + command("buffered", "none") + "); sleep 0.4",
		"grandchild":        "sleep 60 & " + command("buffered", "none"),
		"BOM and CRLF":      `printf '\357\273\277'; awk '{printf "%s %08x\r\n\r\n", $1, $4}'`,
		"no last line end":  `awk '{printf "\n%s %08x", $1, $4}'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requests, limit := nops(3000), timeout
			if strings.HasPrefix(name, "slow and") { // All the requests together take longer than the timeout.
				requests, limit = nops(80), 300*time.Millisecond
			}
			if odd := ask(t, New("target", line, limit), requests); len(odd) != 0 {
				t.Errorf("got %d odd replies: %.500s", len(odd), fmt.Sprint(odd))
			}
		})
	}
}

func TestFailureThatNeedsNoRequest(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]string{"fails": "exit status 1", "always-dies": "signal 9"} {
		odd := ask(t, New("target", command("buffered", fault), timeout), nops(3000))
		if len(odd) != 1 || odd[0].Status != layout.Bytes || odd[0].Exit != layout.FailsAlways || !strings.Contains(odd[0].Text, want) {
			t.Errorf("%s: got %.500s", fault, fmt.Sprint(odd))
		}
	}
}

func TestCrashBeforeAnyReply(t *testing.T) {
	for _, n := range []int{1, 100} {
		if odd := ask(t, New("target", command("buffered", "crash-first"), timeout), nops(n)); len(odd) != 1 || odd[0].Status != layout.Crash {
			t.Errorf("%d requests: got %.500s", n, fmt.Sprint(odd))
		}
	}
}

func TestCrashThatDoesNotRecur(t *testing.T) {
	t.Setenv("ONCE", filepath.Join(t.TempDir(), "once"))
	odd := ask(t, New("target", command("flushed", "flaky"), timeout), nops(2*culprit))
	if len(odd) != 1 || !strings.Contains(odd[culprit].Text, "was not seen again") {
		t.Errorf("got %.500s", fmt.Sprint(odd))
	}
}

func TestBrokenOperationIsGivenUp(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]int{"crash-align": 16, "hang-align": 4} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			requests := nops(600)
			for i := 1; i < len(requests); i += 2 {
				requests[i] = layout.Request{Op: layout.Align, Mode: 64, Boundary: 8, Pos: uint64(i)}
			}
			odd, blamed := ask(t, New("target", command("buffered", fault), timeout), requests), 0
			for i, reply := range odd {
				if requests[i].Op != layout.Align {
					t.Fatalf("request %d got %+v", i, reply)
				}
				if reply.Status != layout.Unasked {
					blamed++
				}
			}
			if len(odd) != 300 || blamed < want || blamed > want+8 {
				t.Errorf("%d odd replies, %d blamed, want 300 and %d", len(odd), blamed, want)
			}
		})
	}
}

func TestNotATarget(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"echo why >&2; echo hello":         "\"hello\": a reply starts with the ID of its request\nits standard error ends:\n  why",
		"cat":                              `"1 nop 64 0"`,
		`printf '1 \033[2J\n'`:             `"1 \x1b[2J"`,
		"echo 1 90; echo 1 90":             "already has a reply",
		"echo 0 90":                        "no request has the ID 0",
		"awk '{print $1, 90}'; echo 11 90": "no request has the ID 11",
		"echo 1":                           `write "-" for no bytes`,
		"tr '\\0' 9 </dev/zero":            "a line is longer than",
		"./no-such-target":                 "exit status 127",
		"true":                             "replied to no request",
		"printf usage":                     `"usage" with no line end`,
		"sleep 60":                         "silent for 1s",
		"yes ''":                           "silent for 1s",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			if _, err := New("target", line, timeout).Ask(t.Context(), nops(10)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestNoProcessOutlivesTheRun(t *testing.T) {
	escape := ""
	if runtime.GOOS == "linux" {
		escape = "env -i " + testenv.Tool(t, "setsid")
	}
	for _, cancelled := range []bool{false, true} {
		pidFile := filepath.Join(t.TempDir(), "pid")
		line := "(" + escape + ` /bin/sh -c 'echo $$ >$0.new; mv $0.new $0; exec sleep 60' ` + pidFile + " >/dev/null 2>&1 &); " +
			"until [ -e " + pidFile + " ]; do sleep 0.01; done; "
		ctx, cancel := context.WithCancel(t.Context())
		var want error
		if cancelled {
			line, want = line+"sleep 60", context.Canceled
			go func() {
				for _, err := os.Stat(pidFile); err != nil && ctx.Err() == nil; _, err = os.Stat(pidFile) {
					time.Sleep(10 * time.Millisecond)
				}
				cancel()
			}()
		} else {
			line += command("buffered", "none")
		}
		_, err := New("target", line, time.Minute).Ask(ctx, nops(10))
		cancel()
		text, _ := os.ReadFile(pidFile)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		if !errors.Is(err, want) || pid == 0 {
			t.Fatalf("got %v and process %d", err, pid)
		}
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("cancelled %v: process %d is still there: %v", cancelled, pid, err)
		}
	}
}

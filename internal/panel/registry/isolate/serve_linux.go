package isolate

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nopdiff/nopdiff/oracle"
)

// Serve is the child's side. It opens the oracle and answers until the parent is done.
func Serve(open func() (oracle.Oracle, error)) error {
	s, err := mapShared(memoryFD)
	if err != nil {
		return err
	}
	// This works even while the decoder hangs. PR_SET_PDEATHSIG would also
	// fire when merely the thread that started us ends.
	go func() {
		await(lifelineFD)
		os.Exit(0)
	}()

	o, err := open()
	if err != nil {
		s.setReply("", err)
		ring(turnFD)
		return err
	}
	dropCleanPages()
	info := o.Info()
	s.role = info.Role
	s.setReply(info.Name+"\n"+info.Version, nil)
	for ring(turnFD) {
		ringsSoon(turnFD)
		if !await(turnFD) {
			break
		}
		yield()
		if s.describe {
			s.setReply(o.Describe(s.mode, s.inputs[0].Code()), nil)
		} else {
			s.setReply("", judge(o, s))
		}
	}
	return o.Close()
}

func judge(o oracle.Oracle, s *shared) error {
	for from := s.done.Load(); from < s.end; {
		to := min(from+s.step, s.end)
		if err := o.Judge(oracle.Batch{Mode: s.mode, Inputs: s.inputs[from:to]}, s.results[from:to]); err != nil {
			return err
		}
		s.done.Store(to)
		from = to
	}
	return nil
}

// dropCleanPages gives up the pages of code and constants that loading read,
// 40 MB of them for LLVM. The few that decoding needs come back from the file cache.
func dropCleanPages() {
	const worthwhileKB, smallKB = 256, 32 << 10
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &usage) == nil && usage.Maxrss < smallKB {
		return
	}
	maps, _ := os.ReadFile("/proc/self/smaps")
	var header string
	var residentKB int
	for line := range strings.Lines(string(maps)) {
		switch key, value, _ := strings.Cut(line, ":"); {
		case strings.Contains(key, "-"):
			header = line
		case key == "Rss":
			residentKB, _ = strconv.Atoi(strings.Trim(value, " kB\n"))
		case key == "Anonymous" && residentKB >= worthwhileKB && strings.TrimSpace(value) == "0 kB":
			var start, end uintptr
			var access string
			if _, err := fmt.Sscanf(header, "%x-%x %s", &start, &end, &access); err == nil && !strings.Contains(access, "w") {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
		}
	}
}

package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// usage returns the CPU time of a process and its living descendants, and whether any of their threads runs or waits for a core or a disk.
func usage(pid string) (used time.Duration, busy bool) {
	threads, err := os.ReadDir("/proc/" + pid + "/task")
	busy = err != nil // it has just ended
	for _, thread := range threads {
		read := func(name string) []byte {
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%s/task/%s/%s", pid, thread.Name(), name))
			return text
		}
		nanoseconds, _, _ := strings.Cut(string(read("schedstat")), " ")
		n, err := strconv.ParseInt(nanoseconds, 10, 64)
		stat := read("stat") // "PID (NAME) STATE ..."
		state := string(bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:]))
		used, busy = used+time.Duration(n), busy || err == nil && (strings.HasPrefix(state, "R") || strings.HasPrefix(state, "D"))
		for child := range strings.FieldsSeq(string(read("children"))) {
			theirs, theyAre := usage(child)
			used, busy = used+theirs, busy || theyAre
		}
	}
	return used, busy
}
